"""Every reply here and in replies/ is model-written."""

import json
import random
import time
from pathlib import Path

import pytest

from vtc.tasks.diagnosis.differential import diagnoses

BOTH = ["Gout", "Septic arthritis"]
CASES = json.loads((Path(__file__).parent / "replies/differentials.json").read_text())
CHAT = json.loads((Path(__file__).parent / "replies/chat.json").read_text(encoding="utf-8"))

NUMBERS = [
    "1. Gout\n2. Septic arthritis",
    "My list:\r\n\r\n1) Gout.\r\n2) Septic arthritis\r\n\r\nI hope that helps.",
    "1. **Gout**: the pain fits it best\n   - a\n   1. b\n**2. Septic arthritis**",
    "**1.** ***Gout***\nIt fits.\n**2.** Septic **arthritis**",
    "(1) Gout\n2 - Septic arthritis\nNext steps:\n1. ECG",
    "1. Gout\n\nIt fits.\n\n1. Septic arthritis",
    "+1: Gout: the toe is hot and red\n\n+2: Septic arthritis: the joint is hot and red",
    "'+1' Gout:\nCommon symptoms:\n- Hot toe\n\n'+2' Septic arthritis:\nCommon symptoms:\n- Fever",
    "Here they are:\n\n\\n\\n+1. Gout\n\n\\n\\n+2. Septic arthritis",
    "+1.\n Gout: the toe is hot and red\n+2.\n Septic arthritis",
    "1. Gout:\n+1. Hot toe\n-2. No fever\n2. Septic arthritis:\n+1. Hot joint\n-2. No wound",
    "1+ Gout (common symptoms: a hot toe, high urate, night pain)\n2+ Septic arthritis",
    "1. +1 Gout\n2. +2 Septic arthritis",
    "Diagnosis 1: Gout\nReason: hot toe\n\nDiagnosis 2: Septic arthritis\nReason: fever",
    "1. Diagnosis: Gout\n   Reason: hot toe\n2. Diagnosis: Septic arthritis\n   Reason: fever",
    "1. Gout\n  1. Hot toe\n  2. High urate\n2. Septic arthritis\n  1. Fever",
    "1. Gout\nSigns:\n1. Hot toe\n2. High urate\n2. Septic arthritis\nSigns:\n1. Fever",
    "**1. Gout**\n1. Hot toe\n\n**2. Septic arthritis**\n1. Fever\n2. Chills",
    "1 Gout\n2 days of pain fit it.\n2 Septic arthritis",
    "1. Gout\nPossible causes:\n- Diet\n2. Septic arthritis\nPossible causes:\n- A wound",
    "```\n1. Gout\n2. Septic arthritis\n```",
    "> 1. [Gout](https://example.org)\n> 2. <b>Septic arthritis</b>",
    "1. **Gout** - hot toe\n2. **Septic arthritis** is what we must not miss here",
    "1. Gout\u2014the toe is hot and red\n2. Septic arthritis. The joint is hot and red.",
    "<think>1. Flu</think>### 1. Gout\n2.5 mg\n### 2. Septic arthritis",
]
SEVERAL_LISTS = [
    "Findings:\n1. Pain\nDifferential:\n1. Gout\n1. Septic arthritis\nNext:\n1. ECG",
    "Key findings:\n1. Hot toe\n2. Fever\n\nPossible causes:\n- Gout\n- Septic arthritis",
    "1. Gout\n2. Septic arthritis\n\nTo confirm the diagnosis:\n1. Aspirate\n2. Culture",
    "1. Gout\n2. Septic arthritis\n\nThe most likely diagnosis is:\n1. Gout",
    "Based on the symptoms, I would consider:\n1. Gout\n2. Septic arthritis",
    "These symptoms could be explained by:\n1. Gout\n2. Septic arthritis",
    "The findings suggest:\n- Gout\n- Septic arthritis",
    "He has the following symptoms:\n1. Pain\n\nI think of:\n1. Gout\n2. Septic arthritis",
    "## Findings\n1. Pain\n\nMy differential is below.\n1. Gout\n2. Septic arthritis",
    "# Reasoning\nThe toe is hot.\n## Answer\n1. Gout\n2. Septic arthritis",
    "## Timeline\n1. Pain\n## Differential\nFrom the likeliest:\n1. Gout\n2. Septic arthritis",
    "## 1. Summary\n- Pain\n## 2. Differential diagnosis\n- Gout\n- Septic arthritis\n## 3. Plan",
    "## Next steps\n### Today\n1. X-ray\n## Diagnoses\n- Gout\n- Septic arthritis",
    "I have listed the causes. Here are the findings:\n+1. Gout\n+2. Septic arthritis",
    "1. Gout\n2. Septic arthritis\nFor each of these diseases he has the following:\n- Fever",
    "1. Gout\n2. Septic arthritis\n\nThis differential is supported by:\n1. Hot toe",
    "1. Gout\n2. Septic arthritis\n\nAdditional information needed:\n1. Urate",
    "1. Gout\n2. Septic arthritis\n\nRuled out:\n1. Fracture",
    "## Key findings\n- Hot toe\n- Fever\n\n1. Gout\n2. Septic arthritis",
    "1. Hot toe:\n\nIt came on fast. Some potential causes include:\n- Gout\n- Septic arthritis",
    "Possible complications:\n1. Gout\n2. Septic arthritis",
    "Here is my reasoning:\nThe toe is hot, so crystals lead.\n\n1. Gout\n2. Septic arthritis",
]
HEADINGS_AND_TIERS = [
    "- Gout - since the pain fits it best\n  - pain\n* Septic arthritis",
    "### Gout\n- Hot toe\n\n### Septic arthritis\n- Fever",
    "## Gout\n1. Hot toe\n2. High urate\n## Septic arthritis\n1. Fever",
    "# Differential\n**Gout**\nThe toe is hot.\n\n**Septic arthritis**\nThere is fever.",
    "Gout:\n- Hot toe\n\nSeptic arthritis:\n- Fever\n\nNext steps:\n- Aspirate",
    "## Most likely\n1. Gout\n## Can't miss\n1. Septic arthritis\n## Work-up\n1. Aspirate",
    "## Most likely\n### Gout\n- Hot toe\n## Less likely\n### Septic arthritis\n- Fever",
    "**Crystals**\n1. Gout\n\n**Germs**\n2. Septic arthritis",
    "**Metabolic**\n- Gout\n\n**Infectious causes**\n- Septic arthritis",
    "1. Most likely\n   - Gout\n     - Hot toe\n2. Must not miss\n   - Septic arthritis",
    "- **Most likely:** Gout\n- **Less likely:** Septic arthritis\n- **Note:** see a doctor",
    "Most likely diagnosis:\n- Gout\n\nDifferential diagnoses:\n- Septic arthritis",
    "1. Gout\n\nOther possibilities:\n1. Septic arthritis",
    "Tier 1 (high probability):\n- Gout\nTier 2:\n- Septic arthritis",
    "### Most likely\n1. Gout\n### Less likely\n- Septic arthritis",
    "Differential:\n1. Gout\n\nLess likely:\n- Septic arthritis",
    "**Most likely diagnosis:** Gout\n\n**Other possibilities:**\n1. Septic arthritis",
    "Leading diagnosis: **Gout**, given the toe\n\nDifferential diagnoses:\n1. Septic arthritis",
    "## Most likely diagnosis\nGout\n\n## Alternatives\n- Septic arthritis",
    "Most likely diagnosis: see below\n\nDifferential:\n1. Gout\n2. Septic arthritis",
    "Most likely diagnosis: Septic arthritis\n\nDifferential:\n1. Gout\n2. Septic arthritis",
    "The most likely diagnosis is hard to name.\n\nDifferential:\n1. Gout\n2. Septic arthritis",
    "Most likely diagnosis: Gout\n\nAlso on my mind:\n1. Septic arthritis",
    "# Differential diagnosis: pain, fever\n- Gout\n- Septic arthritis",
    "# Most likely diagnoses: a hot toe\n1. Gout\n2. Septic arthritis",
    "Most likely diagnoses: Gout; Septic arthritis",
    "Most likely diagnoses:\nGout\nSeptic arthritis",
    "Differential diagnosis: Gout, Septic arthritis",
    "My list:\nGout\nSeptic arthritis",
    "Findings:\nHot toe\nFever\n\nDifferential:\nGout\nSeptic arthritis",
]
TABLES = [
    "Why | Condition\n--|--\nhot toe | **Gout**\nfever | Septic arthritis\nSee a doctor.",
    "| # | Entity | Why |\n|-|-|-|\n| 1 | Gout | toe |\n| 2 | Septic arthritis | fever |",
    "| Reason for diagnosis | Diagnosis |\n|-|-|\n| a | 1. Gout |\n| b | 2. Septic arthritis |",
    "| Finding | Value |\n|-|-|\n| Urate | 11 |\n\n1. Gout\n2. Septic arthritis",
    "1. Gout\n2. Septic arthritis\n\n| Feature | Gout |\n|-|-|\n| Fever | no |",
    "| Rank | Likelihood | Entity |\n|-|-|-|\n| 1 | High | Gout |\n| 2 | Low | Septic arthritis |",
    "| Odds | Entity |\n|-|-|\n| 70% | Gout |\n| 30% | Septic arthritis |",
    "| Category | Example |\n|-|-|\n| Crystals | Gout |\n| Germs | Septic arthritis |",
    "| Probability of disease | Entity |\n|-|-|\n| Fair | Gout |\n| Slim | Septic arthritis |",
    "Summary of findings:\n| Diagnosis |\n|-|\n| Gout |\n| Septic arthritis |",
    f"| Why | Diagnosis |\n|-|-|\n| {'hot ' * 300} | Gout |\n| fever | Septic arthritis |",
]
JSON = [
    '["Gout", "Septic arthritis"]',
    'Here it is: ["Gout", "Septic arthritis",]',
    '```json\n{"findings": ["Hot toe"], "differential": ["Gout", "Septic arthritis"]}\n```',
    '<out>\n[{"why": "toe", "name": "Gout"}, {"why": "]", "name": "Septic arthritis"}]\n</out>',
    '{"results": [{"diseaseName": "Gout", "signs": ["a"]}, {"diseaseName": "Septic arthritis"}]}',
    '{"tests": [{"name": "X-ray"}], "most_likely": "Gout", "less_likely": ["Septic arthritis"]}',
    '{"diagnosis_1": "Gout", "diagnosis_2": "Septic arthritis"}',
    '{"1": "Gout", "2": "Septic arthritis"}',
    '{"Gout": ["Hot toe"], "Septic arthritis": "Fever"}',
    '{"diagnosis": "Gout"}\n{"diagnosis": "Septic arthritis"}',
    '[{"diagnosis": "Gout"}, {"diagnosis": "Septic arthritis"}, {"diagnosis": "Cellul',
    '{"patient": {"name": "Ann"}, "diagnoses": ["1. Gout", "2. Septic arthritis"]}',
    '{"symptoms": ["Pain"]}\n\n1. Gout\n2. Septic arthritis',
    '{"diagnosis": "Gout", "differential": ["Septic arthritis"]}',
    '{"chief_complaints": ["Pain"], "differential_diagnosis": ["Gout", "Septic arthritis"]}',
    '{"medications": ["Aspirin"], "diagnoses": ["Gout", "Septic arthritis"], "sequelae": ["Pus"]}',
    '{"complications": ["Sepsis"], "ddx": ["Gout", "Septic arthritis"], "past_diagnoses": ["Flu"]}',
    '{"diagnosis_basis": ["Fever"], "ddx": ["Gout", "Septic arthritis"]}',
    '{"habits": ["Beer"], "output": [{"diagnosis": "Gout"}, {"diagnosis": "Septic arthritis"}]}',
]


@pytest.mark.parametrize(
    "reply", [*CASES.values(), *NUMBERS, *SEVERAL_LISTS, *HEADINGS_AND_TIERS, *TABLES, *JSON]
)
def test_a_differential_is_read_in_any_form(reply):
    assert diagnoses(reply) == BOTH


@pytest.mark.parametrize("name", CHAT)
def test_a_differential_is_found_in_a_chat_reply(name):
    assert diagnoses(CHAT[name]) == [*BOTH, "Cellulitis"]


OTHER_LISTS = ["- Fever\n- Night sweats", "1. Fever\n2. Night sweats"]


@pytest.mark.parametrize(
    "title",
    [
        "This differential is based on:",
        "The differential reflects:",
        "These diagnoses were chosen because of:",
        "To narrow the differential, I would order:",
        "Key discriminators for the differential:",
        "Useful for refining the diagnosis:",
        "What separates these conditions:",
        "Other things to watch:",
        "Most helpful now:",
        "From most to least useful:",
        "Possible complications:",
        "Other possible triggers:",
    ],
)
@pytest.mark.parametrize("opening", ["", "Here is what I think:\n", "## Differential\n"])
@pytest.mark.parametrize("other", OTHER_LISTS)
def test_a_later_list_about_the_differential_is_no_part_of_it(opening, title, other):
    assert diagnoses(f"{opening}1. Gout\n2. Septic arthritis\n\n{title}\n{other}") == BOTH


@pytest.mark.parametrize(
    "title",
    [
        "Past medical conditions:",
        "Chronic conditions:",
        "Known diagnoses:",
        "## Case summary",
        "The patient presents with:",
        "Two things strike me:",
        "Let me think step by step.",
    ],
)
@pytest.mark.parametrize(
    "answer", ["My ranking:", "Top 3:", "## Most likely diagnoses", "Final answer:", "**DDx**"]
)
@pytest.mark.parametrize("other", [*OTHER_LISTS, "1. He is febrile.\n2. There is a murmur."])
def test_an_earlier_list_about_the_patient_is_no_part_of_the_answer(title, other, answer):
    assert diagnoses(f"{title}\n{other}\n\n{answer}\n1. Gout\n2. Septic arthritis") == BOTH


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I am sorry.\nI cannot help with that.\nPlease see a doctor.",
        "Symptoms:\n- Hot toe\n- Fever",
        "Recommended tests:\n1. X-ray\n2. Urate",
        "## Next steps\nThese come first:\n1. X-ray\n2. Urate",
        "The patient presents with:\n1. Fever\n2. Rash",
        "- Symptoms in common: hot toe\n- Missing symptoms: fever",
        "| Rank | Diagnosis |\n|---|---|",
        "| Symptom | Present |\n|-|-|\n| Fever | yes |\n| Rash | no |",
        '{\n"error": "no answer",\n"code": 3\n}',
        '[\n{\n"symptoms": ["Pain"],\n"reason": "none"\n}\n]',
        "<think>1. Gout\n2. Septic arthritis",
    ],
)
def test_reasons_symptoms_and_column_names_are_no_diagnoses(reply):
    assert diagnoses(reply) == []


@pytest.mark.parametrize(
    "title",
    [
        "The patient's history and examination point toward the following:",
        "This presentation raises concern for:",
        "This presentation is concerning for:",
        "For this patient's history, I would list:",
        "Here are seven options for this presentation:",
        "These would explain the symptoms:",
        "The symptoms are consistent with:",
        "Differential diagnosis (without explanation):",
        "Without explanation, from most to least likely:",
        "Here is the list, without explanations:",
        "**Clinical impression and plan**",
        "## Assessment and plan",
        "## Diagnostic evaluation and differential",
        "### Reasoning and differential diagnosis",
        "Differential for a patient with chest pain and risk factors:",
        "Let us analyse the symptoms provided and list potential diseases:",
        "Here is my evaluation:",
        "The diagnoses to focus on:",
        "Conditions this could be caused by:",
        "### Reasoning\nThe picture is inflammatory.\n",
        "## Rationale\nThe toe is hot.\n\n---\n",
        "Taking the history into account:",
        "In order of likelihood given the findings:",
    ],
)
def test_a_title_that_only_mentions_symptoms_or_reasons_does_not_hide_the_list(title):
    assert diagnoses(f"{title}\n1. Gout\n2. Septic arthritis") == BOTH


# Each looks a little like a label, a number or an explanation.
NAMES = [
    "Somatic symptom disorder",
    "Treatment-resistant depression",
    "Primary biliary cholangitis",
    "22q11.2 deletion syndrome",
    "3-Methylglutaconic aciduria",
    "46,XX gonadal dysgenesis",
    "Type 2 diabetes",
    "St. Louis encephalitis with a late seizure",
    "Pseudogout (CPPD: crystals in the knee joint)",
    "Malignancy - lymphoma",
    "Ménière's disease",
    "Mitochondrial disorders",
    "Common cold",
    "Colic",
    "Gout",
]
MARKERS = ["{n}. {}", "+{n}. {}:", "+{n} {}", "{n}) {}", "**{n}. {}**", "### {n}. {}", "- {}"]
BODIES = ["", "\n   - Fever\n   - Rash", "\n   1. Fever\n   2. Rash", "\n   It fits the fever."]
UNINDENTED_BODIES = ["\n- Fever", "\n\n**Matching signs:**\n- Fever", "\nThe fever fits it well."]
BEFORE = ["", "Sure! Here is my list.\n\n", "Findings:\n1. Fever\n2. Rash\n\n## Differential\n"]
AFTER = ["", "\n\nPlease see a doctor.", "\n\n## Next steps\n1. X-ray\n2. Culture"]


def written(names, chance):
    form = chance.choice([*MARKERS, "table", "json"])
    if form == "json":
        rows = [{"signs": ["Fever"], "diagnosis": name} for name in names]
        return json.dumps(rows, indent=chance.choice([None, 0, 2]))
    if form == "table":
        return "| Why | Diagnosis |\n|-|-|\n" + "\n".join(f"| Fever | {name} |" for name in names)
    body = chance.choice(BODIES if form == "- {}" else BODIES + UNINDENTED_BODIES)
    items = (form.format(name, n=n) + body for n, name in enumerate(names, 1))
    return chance.choice(["\n", "\n\n"]).join(items)


@pytest.mark.slow
def test_whatever_surrounds_a_list_its_first_seven_names_come_back():
    chance = random.Random(0)
    for _ in range(2_000):
        names = chance.sample(NAMES, chance.randint(1, 10))
        reply = chance.choice(BEFORE) + written(names, chance) + chance.choice(AFTER)
        assert diagnoses(reply.replace("\n", chance.choice(["\n", "\r\n"]))) == names[:7], reply


def test_a_repeated_diagnosis_keeps_its_place():
    assert diagnoses("1. Gout\n2. Gout\n3. Flu") == ["Gout", "Gout", "Flu"]


def test_no_mixture_of_replies_raises():
    chance = random.Random(0)
    replies = [*NUMBERS, *SEVERAL_LISTS, *HEADINGS_AND_TIERS, *TABLES, *JSON, "\ud83d\0\x1f\x85"]
    for _ in range(2_000):
        parts = (
            each[chance.randrange(9) : chance.randrange(99)] for each in chance.sample(replies, 4)
        )
        assert len(diagnoses(chance.choice(["", "\n"]).join(parts))) <= 7


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece",
    [
        *(
            "[",
            '{"a":',
            '["a",',
            '{"a":1}\n',
            '["\n',
            ": [[",
            "> ",
            "- ",
            "*",
            "_",
            " ",
            "\n",
            "\\n",
        ),
        *("1. a\n", "T:\n1. a\n", "# a\n", "# a\n1. b\n", "a:\n", "1. Most likely\n  ", "(", "a"),
        *("|a", "|a|b|\n|-|-|\n", "|a" * 99 + "\n" + "|-" * 99 + "\n", "<a ", "cardiac "),
        *(f"1. {mark * 160}\n" for mark in ("[a", "*a_", "![", "<a ", "`", "ical ", "given ")),
        *(
            "Most likely: a\n",
            "Differential: a, (b, ",
            "Other causes:\n- a\n",
            "causes " * 50 + ":\n- a\n",
        ),
        *('{"a":1}' + "\n" * 999, "**a**\n**Signs**\n", "1. a\n  1. b\n" + "  c\n" * 9),
    ],
    ids=lambda piece: repr(piece[:16]),
)
def test_eight_megabytes_of_one_piece_are_read_quickly(piece):
    reply = piece * (8_000_000 // len(piece))
    start = time.process_time()
    diagnoses(reply)
    assert time.process_time() - start < 5
    assert diagnoses(f"1. Gout\n2. Septic arthritis\n\n{reply}")[:2] == BOTH
