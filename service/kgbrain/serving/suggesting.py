"""Finds suggestions in short turns, so that other requests go on meanwhile."""

import time

from kgbrain.answering.resolve import resolve_entity
from kgbrain.answering.suggestions import Leads, questions_about
from kgbrain.api.schemas import Suggestions
from kgbrain.serving.service import Service
from kgbrain_model.facts import Question

SURVEY_SECONDS = 0.09  # of each request about the whole graph
QUESTIONS_A_TURN = 8
QUESTIONS_ABOUT_ONE = 64
SPARE_LEADS = 8  # ranked again beside the best, which may have been answered since


async def suggest(
    service: Service, entity: str | None, limit: int, min_revision: int
) -> Suggestions:
    if entity is None:
        await _survey(service, min_revision)
        questions = service.leads.best(limit + SPARE_LEADS)
    else:
        async with service.later_turn(min_revision) as brain:
            questions = questions_about(brain, resolve_entity(brain, entity))[:QUESTIONS_ABOUT_ONE]
    fresh = Leads(guesses_a_question=limit)
    for start in range(0, len(questions), QUESTIONS_A_TURN):
        async with service.later_turn() as brain:
            fresh.consider(brain, questions[start : start + QUESTIONS_A_TURN])
    if entity is None:
        service.leads.update(questions, fresh)
    async with service.later_turn() as brain:
        return Suggestions(fresh.suggestions(brain, limit), brain.model_id, service.revision)


async def _survey(service: Service, min_revision: int) -> None:
    """Goes on from where the last request stopped, until time is up or the lap is done."""
    survey, lap = service.survey, service.survey.laps
    deadline = time.monotonic() + SURVEY_SECONDS
    while survey.laps == lap and time.monotonic() < deadline:
        async with service.later_turn(min_revision) as brain:
            questions: list[Question] = []
            for _ in range(QUESTIONS_A_TURN):
                if survey.laps == lap and len(questions) < QUESTIONS_A_TURN:
                    questions += survey.advance(brain)
            service.leads.consider(brain, questions)
