"""A user's questions about their own life get the facts that they need."""

import pytest

from epigraph.shared.settings import Settings
from tests.support.daemons import daemon_maker


@pytest.fixture(scope="module")
def ask():
    model = Settings().embedding_model
    with daemon_maker() as start, start(embedding_model=model).connect_sync() as client:
        memory = client.memory("jane")
        for number in range(30):
            memory.add(f"Explain job interviews, part {number}", conversation=str(number))
            memory.remember(f"Bought lamp number {number}", at=f"2025-01-{number + 1:02}")
        memory.remember("Works at Acme", key="employer", at="2020")
        memory.remember("Hosted a barbecue", at="2025-07-04")
        memory.remember("Works at Initech", key="employer", at="2025-07-14")
        memory.remember("Has a sister called Priya", at="2025")
        memory.remember("Loves pottery", about="Priya", at="2025")
        memory.remember("Mother is called Lucia", at="2025")
        memory.remember("Had hip surgery", about="Lucia", at="2025")
        memory.remember("Flies to Oslo", at="2999")
        for day in ("2025-02-01", "2025-06-01"):
            memory.remember("Got a haircut", key="activity", at=day)
        yield lambda question: memory.context(question, 300, wait=True).text


@pytest.mark.parametrize(
    ("question", "evidence"),
    [
        ("What is my job?", "Works at Initech"),
        ("What did I do before Initech?", "Works at Acme"),
        ("What did I do before Initech?", "barbecue"),
        ("What should I get my sister?", "pottery"),
        ("What are my plans?", "Oslo"),
        ("anything coming up?", "Oslo"),
        ("how's mom doing", "hip surgery"),
        ("When was my last haircut?", "2025-06-01"),
    ],
)
def test_the_context_holds_the_evidence(ask, question, evidence):
    assert evidence in ask(question)


@pytest.mark.parametrize(
    "question",
    [
        "How do I compile a Rust crate for ARM?",
        "quarterly revenue of an aircraft maker",
        "Why does my compiler crash with a linker error?",
        "Find the derivative of x squared",
    ],
)
def test_a_question_about_something_else_gets_no_facts(ask, question):
    assert ask(question) == ""
