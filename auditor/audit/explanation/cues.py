"""English words by which a user can give an argument without saying its value."""

import re

from auditor.logs.tools.names import terms

PLACES = terms("origin destination from to city town airport station location country state region place address near")
KINDS = terms("category subcategory type kind cuisine food genre department topic subject specialty service tag")
ALWAYS_MEANT = terms("stock available availability active open status")
"""Whoever wants something wants one that can be had."""

_TOPICS = {
    "price budget cost rate fare fee amount": r"cheap|afford|budget|expensive|pric|luxur|premium|[$€£¥]|dollar|euro|"
    r"pound|spend|cost|fancy|upscale|bargain|buck|mid.?range|high.end|economical",
    "time hour depart departure arrive arrival": r"\d\s?[ap]\.?m\b|\d:\d\d|morning|noon|evening|night\b|earl[yi]|"
    r"\blate|lunch|dinner|breakfast|o'clock|red.?eye|dawn|\bsoon|asap|after work|same time|daytime",
    "stop layover transfer connection direct nonstop": r"non.?stop|direct|layover|connect|\bstops?\b",
    "rating star score review": r"\bbest|\btop\b|\bgood|\bgreat|rated|quality|\bstars?\b|review|luxur|\bnice|decent",
    "guest people person adult party passenger traveler traveller seat room bed bedroom child children capacity size": (
        r"\b(?:we|us|our|kids?|and i|and me)\b|wife|husband|partner|friend|family|child|couple|alone|myself|solo"
    ),
    "pet": r"\bdogs?\b|\bcats?\b|pupp",
    "radius distance area district neighborhood neighbourhood": r"\bnear|\bclose|walk|downtown|central|centre|center",
    "cabin class tier": r"econom|business|first.class|coach|upgrade|cheap|luxur",
    "amenity feature facility diet dietary accessible": r"swim|internet|\bcar\b|wheelchair|meat|allerg|work ?out",
}
TOPICS = [(terms(names), re.compile(cues)) for names, cues in _TOPICS.items()]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBERS = {name: number for number, name in enumerate(_MONTHS, 1)}
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
MONTH = re.compile(_MONTH)
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
MONTH_THEN_DAY = re.compile(rf"\b{_MONTH} (?:the )?{_DAY}")
DAY_THEN_MONTH = re.compile(rf"\b{_DAY}\.? (?:of )?{_MONTH}")
DAY_IN_FIGURES = re.compile(r"\b(\d{1,2})[/.](\d{1,2})\b")
SOME_DAY = re.compile(
    r"today|tonight|tomorrow|\w+day\b|week|month|\bdays?\b|\bnights?\b|\bdates\b|(?:other|different|any|which) date|"
    r"flexible|earl[yi]|\blate|\bsoon|asap|\bnext\b|spring|summer|autumn|fall|winter|christmas|easter|new year|"
    rf"thanksgiving|\d(?:st|nd|rd|th)\b|\b(?:in|of|mid|during|for)[ -]{_MONTH}|"
    r"\b(?:to|through|until|or|and) \d|[-\u2013] ?\d"
)
THE_PAST = re.compile(r"yesterday|\blast\b|\bago\b|\bpast\b|previous|history|\bsince\b")
TODAY = re.compile(r"(?:today|current (?:date|time)|\bnow\b|date is)[^.\n\d]{0,30}(\d{4}-\d\d-\d\d)")

NUMBER_WORDS = {
    word: str(number)
    for number, words in enumerate(
        (
            *("zero no", "one a an single", "two couple pair both double", "three", "four", "five", "six", "seven"),
            *("eight", "nine", "ten", "eleven", "twelve dozen"),
        )
    )
    for word in words.split()
}
LARGE_NUMBER = re.compile(r"teen\b|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|\bgrand\b")
INDIFFERENCE = re.compile(
    r"\b(?:any(?:thing|where|time)?|whatever)\b(?: \w+){0,2}"
    r"|[^.,;?]{0,60}(?:n.t (?:matter|care|mind)|no preference)[^.,;?]*"
)
PLAIN_ENGLISH = terms("i me my the is are for to of and need want please find looking show can do you have with any")
FILLERS = PLAIN_ENGLISH | terms(
    "a an some this that your our one two new good nice buy get book like also only no at in on it what which m s d"
)
