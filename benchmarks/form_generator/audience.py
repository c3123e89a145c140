"""Simulates which talks each person attends, and how they rate them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Response:
    """One row of the form: a person, and the talks that they answer about."""

    person: int
    talks: list[int]


class Audience:
    """People, numbered from 0, with noisy opinions of the draft's talks."""

    def __init__(self, draft, person_count=None):
        self.draft = draft
        self.random = draft.random
        if person_count is None:
            min_count, max_count = self.random.choices([(3, 8), (9, 40), (41, 150)], [3, 6, 1])[0]
            person_count = self.random.randint(min_count, max_count)
        self.people = range(person_count)
        self.talks = range(len(draft.titles))
        self.quality = [self.random.gauss(0, 0.5) for _ in self.talks]
        self.leniency = [self.random.gauss(0, 0.5) for _ in self.people]
        self.attendance_rate = self.random.choice([0.6, 0.8, 1])
        self.has_spread_scores = False

    def sample_attended_talks(self):
        """Return the talks that one person attends: at least one."""
        talks = [talk for talk in self.talks if self.draft.flip_coin(self.attendance_rate)]
        return talks or [self.random.choice(self.talks)]

    def sample_responses_per_person(self):
        """Return one response for each person, about all the talks that they attended."""
        return [Response(person, self.sample_attended_talks()) for person in self.people]

    def sample_responses_per_vote(self):
        """Return one response for each attended talk, sent after the talk or all at the end."""
        responses = []
        for person in self.people:
            responses.extend(Response(person, [talk]) for talk in self.sample_attended_talks())
        if self.draft.flip_coin(0.6, "filled talk by talk"):
            self.random.shuffle(responses)
            responses.sort(key=lambda response: response.talks)
        return responses

    def add_resubmissions(self, responses):
        """Return `responses`, of which a few may be repeated later."""
        responses = list(responses)
        if len(responses) >= 8 and self.draft.flip_coin(0.35, "re-votes"):
            for _ in range(self.random.randint(1, 1 + len(responses) // 25)):
                original_index = self.random.randrange(len(responses))
                responses.insert(
                    self.random.randint(original_index + 1, len(responses)),
                    responses[original_index],
                )
        return responses

    def sample_step(self, person, talk, step_count):
        """Return a score from 0 to `step_count` - 1. About 80% are the maximum, unless spread."""
        utility = self._sample_utility(talk) + self.leniency[person]
        max_step = step_count - 1
        if self.has_spread_scores:
            step = round(max_step * (0.6 + utility / 4))
        else:
            step = max_step + math.floor((utility + 0.84) * max_step / 2.5)
        return max(0, min(max_step, step))

    def sample_preference_order(self):
        """Return all the talks in one person's order of preference."""
        return sorted(self.talks, key=self._sample_utility, reverse=True)

    def _sample_utility(self, talk):
        return self.quality[talk] + self.random.gauss(0, 0.7)
