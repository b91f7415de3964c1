// Putting a log's text on the page. It only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const counted = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\u202a-\u202e\u2066-\u2069]/;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), typeof properties === "string" ? { className: properties } : properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const badge = (tone, text) => element("span", `badge ${tone}`, mixed(text));

// By most of its words, since a sentence in Arabic can begin with "OK".
function direction(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}

// For our own sentences, calls and JSON. Each value is isolated, or two that run right to left would change places.
function mixed(text) {
  if (!RIGHT_TO_LEFT.test(text)) return text;
  const pieces = text.split(/(\s*(?:["=(){}[\]|\n]|[,:;](?!\d))+\s*)/);
  return element("span", "", pieces.map((piece) => (RIGHT_TO_LEFT.test(piece) ? element("bdi", { dir: direction(piece) }, piece) : piece)));
}

// `marks` are the stretches that a wish was read from, counted in code points.
function speech(text, marks = []) {
  const letters = marks.length ? [...text] : [], pieces = [];
  let done = 0;
  for (const [start, end] of marks) {
    if (start < done) continue;
    pieces.push(letters.slice(done, start).join(""), element("u", { title: "Read as a wish" }, letters.slice(start, end).join("")));
    done = end;
  }
  return element("div", { className: "text", dir: direction(text) }, pieces, marks.length ? letters.slice(done).join("") : text);
}

// Many tools escape all but ASCII.
const unescaped = (text) =>
  text.replace(/\\\\|\\u(?!00[0-7])([\da-f]{4})/gi, (whole, code) => (code ? String.fromCharCode(parseInt(code, 16)) : whole));

// JSON is indented token by token: parsing it would round long numbers, and fail on a text that was cut.
function indented(text) {
  if (!/^\s*(\{\s*"|\[\s*["{[\d])/.test(text)) return text;
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), 12))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"?|\[[a-z\d][^\]"[{]*\]|\[\]|\{\}|\s*([[\]{},:])\s*/gis, (token, sign) => {
    if (!sign) return token;
    if ("[{".includes(sign)) return depth++, sign + line();
    if ("]}".includes(sign)) return depth--, line() + sign;
    return sign === "," ? sign + line() : ": ";
  }).trim();
}

// Wraps each hit of a global pattern in a <mark>.
function markHits(root, pattern) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const pieces = node.data.split(pattern);
    if (pieces.length === 1 || node.parentElement.closest(".unsearched")) continue;
    node.replaceWith(element("span", "", pieces.map((piece, at) => (at % 2 ? element("mark", "", piece) : piece))));
  }
}
