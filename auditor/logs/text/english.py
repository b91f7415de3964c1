"""The English around a wish. What is wished for comes from the table, never from here."""

import re
from functools import lru_cache

from auditor.domain import text
from auditor.logs.tools.names import singular

_NEGATED = re.compile(r"\w*n['\u2019]t|(?:do|does|did|is|are|would|wo|ca)nt|cannot|never")


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Of a word in lower case. Equal for its plural, and with or without accents."""
    if _NEGATED.fullmatch(word):
        return "not"
    bare = text.unaccented(re.split(" ?['\u2019]", word)[0]) or word
    bare = "and" if bare == "&" else singular(bare) if len(bare) > 3 else bare
    return f"{bare[:-2]}er" if len(bare) > 4 and bare.endswith(("tre", "bre")) else bare.replace("olour", "olor")


def stemmed(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


SENTENCE_ENDS = frozenset(".?!;\n\u3002\uff01\uff1f")
CLAUSE_ENDS = SENTENCE_ENDS | {",", "\uff0c", "but", "though", "although", "however"}
REFUSALS = stemmed("not no without except excluding avoid hate dislike non neither nor besides")
NEGATIONS = stemmed("not no nothing none neither unable")
SET_ASIDE = frozenset([("instead", "of"), ("rather", "than"), ("other", "than"), ("anything", "but"), ("all", "but")])
WITHIN_NEGATION = stemmed(
    "a an any the in on at to of for be too so very really need want like prefer have has include require necessarily "
    "free interested looking with one anything something or it fan into that"
)
NEEDS = stemmed("need require necessarily be care matter mind worry")
UNCONCERN = stemmed(
    "care matter mind important picky fussy preference particular concerned bothered necessary specific"
)
WHATEVER = stemmed("whatever whichever regardless anywhere anytime dontcare irrelevant forget drop skip ignore")
ANOTHER = stemmed("any all other another different every whatever")
ASSENT = stemmed("yes yeah yep sure ok okay alright fine please")
DEFINITE = stemmed("the my our that this your which")
ASKING = stemmed("does do is are was what where which when how")
THAT_ONE = stemmed("it that they this those these its their either he she")
INTRODUCING = stemmed("about try sell selling serve serving offer offering carry")

ROLES = {
    **dict.fromkeys(stemmed("from leave leaving depart departing departure origin source out pickup start"), "start"),
    **dict.fromkeys(stemmed("to into arrive arriving arrival destination dest reach dropoff end land landing"), "end"),
}
"""What tells apart two columns of the same values, both in a message and in the columns' names."""

PRICE = stemmed("price priced pricing cost budget fare rent fee spend pay")
PLACE = stemmed("area location neighborhood neighbourhood district region city town where")
KIND = stemmed("type kind category sort genre style")
COLOUR = stemmed("color colour shade")
COLOURS = stemmed(
    "red orange yellow green blue purple violet pink brown black white grey gray beige gold silver navy teal turquoise"
)
WEIGHT = stemmed("weight weigh weighing lighter heavier")
EXTENTS = tuple(
    map(stemmed, ("width wide wider narrower", "height tall taller", "depth deep deeper", "thickness thicker thinner"))
)
MEASURES = {WEIGHT: "kg", **dict.fromkeys(EXTENTS, "cm")}
"""One of the units that each can be in."""
SYNONYMS = (
    COLOUR,
    PRICE,
    PLACE,
    KIND,
    *MEASURES,
    *map(stemmed, ("rating rated score", "brand make manufacturer")),
)
"""Names for one column."""
GRADES = tuple(
    map(
        stemmed,
        (
            "cheap inexpensive affordable lowcost",
            "moderate midrange medium reasonablypriced",
            "expensive upscale highend luxury pricey fancy",
        ),
    )
)
"""Names for one value."""

_COUNTING = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
NUMBERS = {word: str(number) for number, word in enumerate(_COUNTING)}
MONTHS = stemmed(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)

COMMON = (
    stemmed(
        """a able about above absolutely accept actually after afraid again ago ahead all almost alone along already
        alright also alternative always am amazing an and another any anybody anymore anyone anything anyway anywhere
        apologize apology appear appreciate are area around as ask assist assistance at availability available awesome
        away back bad based be because been before being believe below best better between big bit book booked booking
        both bye buy by ca called came can care carry catalog certain certainly chance change check checked choice
        choose close closest come coming confirm cool could couple course criteria current currently d database day
        dear decent definitely described description detail did different dinner do does doing done double down during
        each either else enjoy enough even ever every everything exact exactly excellent excited exist fact fair
        family fantastic far favorite favourite feel feeling few find finding fine first fit for found free friend
        from fun further get getting give given go goes going gone good goodbye got great guess had happen happy has
        have having he hear heard hello help helpful her here hey hi him his hmm hmmm hope hoping how however husband
        i idea ideally if im in include included including indeed info information inside instead interest interested
        interesting into inventory is issue it item its just keep kind know last later least left less let lets like
        liked list listed listing little ll local locate located locating look looked looking lot love lovely lunch m
        made make many match matched matches matching matter may maybe me mean meet meeting mentioned might mind mine
        moment mood more most much must my myself name named near nearby need needed new next nice no none nor not
        nothing now number of off offer offered offering oh ok okay on once one only open option or order other our
        out over own parameter part particular people perfect perhaps person pick place plan planning please plus
        popular possible possibly prefer preferably preference preferred pretty probably problem provide provided put
        quite range rather re ready really recommend recommendation recommended request requested require requirement
        reservation reserve result return returned right s said same say search searched searching see seeing seeking
        seem sell send serve served serving set shall she should show showing side similar since so some someone
        something somewhere soon sorry sound special specific specifically specification spot stay staying still stock
        such suggest suggestion suit suitable suppose sure system t take tell than thank thanks that the their them
        then there these they thing think thinking this those though thought through time to today together told
        tomorrow tonight too top tried trip try trying turn um unable under unfortunately until up upon us use ve very
        visit visiting wait want wanted wanting was way we well went were what whatever when where whether which while
        who whole why wife will willing wish with within without wo wonder wonderful wondering work would wow yeah yep
        yes yet you your"""
    )
    | KIND
    | CLAUSE_ENDS
)
"""Words that wish for nothing by themselves."""
