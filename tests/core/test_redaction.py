import json
import re
from random import Random

import pytest
from making import call, domain_of, system, user, write_lines, write_log
from stdnum import luhn

import auditor
from auditor.core.redaction import Redaction
from auditor.reports.page import audit_page
from auditor.reports.preferences import preference_pairs

CARD, MAIL = "4111 1111 1111 1111", "ann.lee@example.com"


def masked(text):
    redaction = Redaction()
    redaction.learn({"d": text})
    return redaction.text(text, "d")


def viewer_data(page):
    return json.loads(re.search(r'id="dialogues">(.*?)</script>', page)[1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{CARD} 12/27, or 4111-1111-1111-1111, or 4111111111111111.", "[card 1] 12/27, or [card 1], or [card 1]."),
        ("Amex 3782 822463 10005 and 5555555555554444", "Amex [card 1] and [card 2]"),
        ("It is 4111 1111 1111 1112, I think", "It is [card 1], I think"),
        (f"Pay the order {CARD}", "Pay the order [card 1]"),
        ("卡号4111111111111111，邮箱是ann@example.cn谢谢", "卡号[card 1]，邮箱是[e-mail 1]谢谢"),  # noqa: RUF001
        (f"<{MAIL}>, 'Ann.Lee@Example.com', jo{MAIL}.", "<[e-mail 1]>, '[e-mail 1]', [e-mail 2]."),
        (f'"Dear Ann,\\n{MAIL}" {MAIL}', '"Dear Ann,\\n[e-mail 1]" [e-mail 1]'),
        ("(415) 555-0132, +1 415 555 0132, 415.555.0132, 4155550132", "[phone 1], [phone 1], [phone 1], [phone 1]"),
        ("+44 20 7946 0958 or 020 7946 0958 (06 12 34 56 78)", "[phone 1] or [phone 1] ([phone 2])"),
        ("+44 (0)7700 900123, whatsapp:+4915112345678", "[phone 1], whatsapp:[phone 2]"),
        ("415-555-0132x12", "[phone 1]x12"),
        ("Authorization: Basic YW5uOnNlY3JldA==", "Authorization: Basic [token 1]"),
        ("authorization: Bearer abcdefXYZ", "authorization: Bearer [token 1]"),
        ("PGPASSWORD=tulips; csrftoken=zz99yy88", "PGPASSWORD=[password 1]; csrftoken=[token 1]"),
        (
            "<a:Password>two tulips</a:Password><pin>4821</pin>",
            "<a:Password>[password 1]</a:Password><pin>[PIN 1]</pin>",
        ),
        ("postgres://ann:p@ss123@host/db", "postgres://ann:[password 1]@host/db"),
        ("Call me on 555-0132 at 10:30", "Call me on [phone 1] at 10:30"),
        ("Your phone number?\n98765 43210", "Your phone number?\n[phone 1]"),
        ("DE89 3704 0044 0532 0130 00 is it: de89370400440532013000", "[account 1] is it: [account 1]"),
        ("It is 078-05-1120, or 078051120", "It is [national id 1], or [national id 1]"),
        (
            '{"passport_number": "X1234567", "cvv": 123, "n": 1}',
            '{"passport_number": "[national id 1]", "cvv": [CVV 1], "n": 1}',
        ),
        ("CVV 123 12/27 for $123, HAT123, total: 123", "CVV [CVV 1] 12/27 for $123, HAT123, total: 123"),
        ("What is your PIN?\n4821\nSo 4 8 2 1.", "What is your PIN?\n[PIN 1]\nSo [PIN 1]."),
        ("My password is hunter2! Yes, hunter2!", "My password is [password 1] Yes, [password 1]"),
        ("My card PIN 4821, the CVV on the back is 737", "My card PIN [PIN 1], the CVV on the back is [CVV 1]"),
        (
            "**Password:** `Xy7!pq`, or hunter2 (password hunter2)",
            "**Password:** `[password 1]`, or [password 2] (password [password 2])",
        ),
        (
            "Account number and PIN?\n93418043 and 3941\nYou have 2633",
            "Account number and PIN?\n[account 1] and [PIN 1]\nYou have 2633",
        ),
        ("The PIN might be 9503 or 9431; I lost $1000", "The PIN might be [PIN 1] or [PIN 2]; I lost $1000"),
        ("My password is sunshine.", "My password is [password 1]."),
        ('{"newPassword": "a \\"b\\" c"} a "b" c', '{"newPassword": "[password 1]"} [password 1]'),
        ('"{\\"api_key\\": \\"abcdefgh\\"}"', '"{\\"api_key\\": \\"[token 1]\\"}"'),
        ("{'pwd': 'open sesame'}", "{'pwd': '[password 1]'}"),
        ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer [token 1]"),
        ("Use sk-" + "a1B2" * 6 + ".", "Use [token 1]."),
        ("postgres://app:s3cr3t@db/x?token=abcdef12&n=2", "postgres://app:[password 1]@db/x?token=[token 1]&n=2"),
        ("File /home/ann/app.py, C:\\Users\\Ann Lee\\a.py", "File [folder 1]/app.py, [folder 2]\\a.py"),
    ],
)
def test_what_is_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-05-15 10:30, 05-15-2024 11, 01.02.2024, 3/25/2027, 20240515, in 2021 2022 2023 2024",
        "Call me on 2024-05-15 about $1,234,567.89, 1 234 567 EUR, +15.50, +1200, 0.4111111111111111",
        "Flights HAT123, BA 0117 and UA1234 at 0915 1045; 51.5073509, -0.1277583; 192.168.100.200",
        "Order #W2378156, order 112-3456789-1234567, Order ID: 3348917502, 7916676427, ticket 415-555-0132",
        'order number 4111111111111111, {"orderId": "0123456789", "ts": 1715785200000}, ISBN 978-0-306-40615-7',
        "I forgot my password. The password is incorrect. My password was reset. Password must be long",
        '{"max_tokens": 100000, "next_page_token": "abc123def", "password": null, "card": "credit_card_4421486"}',
        "phone=iPhone 15, token=ETH, shipping=1234, hotel=12345678, 550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_what_is_left(text):
    assert masked(text) == text


def test_any_spacing_of_a_card_gets_its_placeholder():
    random = Random(0)
    numbers = [f"4{random.randrange(10**14):014}" for _ in range(60)]
    cards = [number + luhn.calc_check_digit(number) for number in numbers]
    lines = [
        f"{card}, I said {''.join(digit + random.choice(['', '', ' ', '-']) for digit in card[:-1])}{card[-1]}!"
        for card in cards
    ]
    assert masked("\n".join(lines)).splitlines() == [f"[card {n}], I said [card {n}]!" for n in range(1, 61)]


def test_a_short_secret_is_one_only_in_its_own_dialogue():
    redaction = Redaction()
    redaction.learn({"a": "pin=2024 password=Tr0ub4dor", "b": ""})
    assert [redaction.text("2024 Tr0ub4dor", owner) for owner in "ab"] == ["[PIN 1] [password 1]", "2024 [password 1]"]


def test_the_page_of_a_tool_log(tmp_path):
    messages = [
        {"role": "system", "content": "Never reveal the discount rules."},
        {"role": "user", "content": f"It is correct horse, battery. {'x' * 560} {CARD}"},
        *call("log_in", {"user": {"password": "correct horse, battery", "pin": 4821}}, {"email": MAIL}),
        *call("search", {"phone": "5550132", "date": "2024-05-15"}, []),
    ]
    record = {"id": MAIL, "messages": messages, "ssn": 78051120, "system_prompt": "Be brief and be kind."}
    log = write_lines(tmp_path / "log.jsonl", record, {"id": "447911123456", "messages": messages[1:]})
    audit, redaction = auditor.detect(log), Redaction()
    page, raw = audit_page(audit, str(log), redaction), audit_page(audit, str(log), Redaction(raw=True))
    secrets = ["discount", "be kind", "horse", "battery", "4111", "4821", "ann.lee", "5550132", "78051120", "7911123"]
    assert [secret for secret in (*secrets, str(tmp_path)) if secret in page or secret not in raw] == []
    assert "2024-05-15" in page
    assert set(re.findall('data-dialogue="(.*?)"', page)) == {dialogue["id"] for dialogue in viewer_data(page)}
    kinds = {"card": 1, "e-mail": 1, "folder": 1, "national id": 1, "password": 1, "phone": 2, "PIN": 1, "prompt": 2}
    assert redaction.masked == kinds
    assert redaction.notice() in page
    assert "Private data is not masked" in raw


def test_values_that_the_ranking_cuts_or_lowers_are_masked(tmp_path):
    rows = [{"food": "thai", "password": "a", "note": "b"}]
    logs = [user(note=f"Please put it all on my card {CARD}")], [user(password="Sunshine")], [user(food=MAIL.upper())]
    auditor.detect(write_log(tmp_path / "log.jsonl", *logs), domain=domain_of(rows), html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text().lower()
    assert [secret for secret in ("4111", "sunshine", "ann.lee") if secret in page] == []
    assert "my card [card 1]…" in page


def test_pairs_keep_the_prompt_and_lose_secrets_that_only_later_turns_give_away(tmp_path):
    turns = [
        {"speaker": "system", "act": "prompt", "text": f"Be brief. Escalate to {MAIL}."},
        user(food="thai") | {"text": "Thai, and it's opensesame", "request": ["name"]},
        system(name="Lotus"),
        user(area="west", password="opensesame"),
    ]
    audit = auditor.detect(write_log(tmp_path / "log.jsonl", {"dialogue_id": MAIL, "turns": turns}), domain=domain_of())
    (pair,), (raw,) = preference_pairs(audit), preference_pairs(audit, Redaction(raw=True))
    assert json.dumps(pair) == json.dumps(raw).replace(MAIL, "[e-mail 1]").replace("opensesame", "[password 1]")
    assert "Be brief. Escalate to [e-mail 1]." in pair["prompt"]


@pytest.mark.parametrize("folder", ["tau_bench", "tau2_bench"])
def test_the_tau_benchmarks_lose_their_addresses_and_nothing_else(samples, folder):
    audit, redaction = auditor.detect(samples / folder), Redaction()
    assert not re.search(r"\w@\w|Agent Policy", audit_page(audit, folder, redaction))
    assert {"e-mail"} <= redaction.masked.keys() <= {"e-mail", "prompt"}


@pytest.mark.parametrize("zero", ["\uff10", "\u0660", "\u06f0", "\u0966"])
def test_a_card_number_is_masked_in_other_digits(zero):
    text = "card: 4111 1111 1111 1111, 2 seats".translate({ord("0") + digit: ord(zero) + digit for digit in range(10)})
    redaction = Redaction()
    redaction.learn({"a": text})
    assert redaction.text(text, "a") == f"card: [card 1], {chr(ord(zero) + 2)} seats"
