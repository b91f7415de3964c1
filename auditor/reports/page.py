"""The audit as one HTML page that needs no network and stays under 10 MB, whatever the log."""

from typing import Any

import jinja2

from auditor.audit.explanation.advice import counted
from auditor.audit.results.exposure import RESULTS, learn_folders, learn_results, learn_transcripts
from auditor.audit.results.finished import Audit
from auditor.core import progress
from auditor.core.redaction import Redaction
from auditor.reports import numerals, wording
from auditor.reports.charts import matches_chart, onsets_chart, trend_chart
from auditor.reports.page_contents import MOST_LISTED, MOST_TURNS, page_contents
from auditor.reports.viewer_records import LONGEST_LABEL, LONGEST_TEXT, masked, records_within

SIGNATURE = "<!doctype html>\n<!-- auditor report -->"

_MOST_BYTES = 9_800_000
"""For the overview and the dialogues. The rest is of a fixed size."""


def audit_page(audit: Audit, source: str, redaction: Redaction | None = None) -> str:
    """Private values are masked; a `redaction` of the caller's can be raw, and says afterwards what it masked."""
    summary, redaction = audit.summary, redaction or Redaction()
    progress.report("Writing the page")
    contents = page_contents(audit)
    results = {"source": source, "summary": summary, "notes": audit.reading.lines(), **contents.lists}
    learn_results(redaction, [results, contents.quoted])
    learn_transcripts(redaction, (dialogue.transcript for dialogue in contents.sample))
    learn_folders(redaction, source)
    templates = _templates(redaction)
    overview = templates.get_template("overview.html").render(
        results,
        onsets=onsets_chart(summary.by_turn),
        trend=summary.trend and trend_chart(summary.trend.steps),
        matches=matches_chart(contents.means),
    )
    records = records_within(contents.sample, redaction, _MOST_BYTES - len(overview.encode()))
    # The frame comes last, since it says how many dialogues fitted and what was masked.
    page = templates.get_template("page.html").render(results, shown=len(records), notice=redaction.notice)
    head, tail = page.split("<!-- overview -->")
    data = f'<script type="application/json" id="dialogues">[{",".join(records)}]</script>'
    return f"{SIGNATURE}\n{head}{overview}{tail.replace('<!-- dialogues -->', data)}\n"


def _templates(redaction: Redaction) -> jinja2.Environment:
    def shown(value: Any) -> Any:
        """Masks, and then bounds, whatever a template prints. Markup, a subclass of str, is our own."""
        return masked(redaction, RESULTS, LONGEST_LABEL, value) if type(value) is str else value

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("auditor.reports", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=shown,
    )
    templates.filters |= {"number": "{:,}".format, "counted": counted}
    templates.filters |= {"percent": numerals.percent, "interval": numerals.interval}
    templates.globals |= {"wording": wording, "most_listed": MOST_LISTED, "most_turns": MOST_TURNS}
    templates.globals |= {"longest_text": LONGEST_TEXT}
    return templates
