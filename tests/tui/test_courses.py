"""The index covers every technical question of the five problem sets, and every entry leads to a real answer."""

import pytest

from inferlab.tui.lessons import content, courses


def parts(number, letters):
    return [f"{number}({letter})" for letter in letters]


ASKED = {
    "berkeley-cs294": [
        *parts("I.1", "abcd"), *parts("I.2", "abcd"), *parts("I.3", "abcdef"),
        *parts("II.1", "abcd"), *parts("II.2", "abc"), *parts("II.3", "ab"), *parts("III", "abcdefg"),
    ],
    "mit-6891": [
        *parts("1.I", "abcd"), *parts("1.II", "abcd"),
        *parts("2.1", "abc"), *parts("2.2", "abcd"), *parts("3", "abcdef"),
    ],
    "ml-fall-2015": [*parts("W1", "abcdefgh"), "P1", "P2", *parts("P3", "ab"), *parts("P4", "abc")],
    "stanford-cs229": ["1", "2(a)(i)", "2(a)(ii)", "2(b)", "3", "4", *parts("5", "ab"), *parts("6", "ab")],
    "uw-cse515": ["1.1(a)", "1.1(b)i", "1.1(b)ii", *parts("1.2", "ab"), *parts("2.1", "ab"), *parts("2.2", "ab")],
}  # fmt: skip


@pytest.mark.parametrize("course", courses.COURSES)
def test_every_question_is_indexed_in_order(course):
    questions = courses.questions(course)
    assert [id for id in dict.fromkeys(question.id for question in questions) if "write-up" not in id] == ASKED[course]
    for question in questions:  # each lab's report test checks the sections
        assert question.section or question.derivation
        if question.derivation:
            assert question.derivation in [step.id for step in content.named(question.lab).step if step.line]


def test_a_course_is_printed_question_by_question(cli):
    sections = cli("report", "--course", "mit-6891", "--json").json["sections"]
    assert [section["title"].split()[0] for section in sections] == [q.id for q in courses.questions("mit-6891")]
    assert all(section["tables"] or section["texts"] or "See the" in section["text"] for section in sections)
    assert cli("learn", "--json").out.count('"new"') == 21  # working the derivations leaves progress alone
    assert "did you mean mit-6891" in cli("report", "--course", "mit6891").error
