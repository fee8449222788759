"""What a run's model calls cost, by purpose and by role."""

from attrs import field, frozen

from evosmith.store.reading import Archive

# An attempt's place is SEED/attempt/TASK/SAMPLE, whichever library it had. So its steps tell its calls apart.
_QUERY = """
WITH final AS (SELECT coalesce(max(seq), 1e18) AS seq FROM facts WHERE key = 'final/' || $1),
answers AS (
    SELECT results.task, step ->> 'role' AS role, step ->> 'output' AS reply,
        (step ->> '$.usage.input_tokens')::BIGINT AS input_tokens
    FROM results JOIN attempts ON attempt = attempts.key, unnest(attempts.value -> '$.steps[*]') AS steps(step)
    WHERE stage = 'after' AND seed = $1 AND (step ->> 'kind') = 'model'
)
SELECT
    CASE
        WHEN EXISTS (
            FROM answers WHERE task = split_part(place, '/', 3) AND split_part(place, '/', 2) = 'attempt'
            AND answers.role = calls.role AND answers.reply = calls.reply
            AND answers.input_tokens = calls.input_tokens
        ) THEN 'solving'
        WHEN seq < (FROM final) THEN 'learning'
        ELSE 'measuring'
    END AS purpose,
    role, count(*) AS calls, sum(input_tokens + output_tokens) AS tokens,
    CASE WHEN count(usd) = count(*) THEN sum(usd) END AS usd, coalesce(sum(seconds), 0) AS seconds
FROM calls WHERE starts_with(place, $1 || '/') GROUP BY ALL ORDER BY ALL
"""


@frozen
class Cost:
    """`seconds` adds up the time of each call, however many ran at once. `usd` is None if a price is unknown."""

    calls: int = 0
    tokens: int = 0
    usd: float | None = 0.0
    seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Cost(self.calls + other.calls, self.tokens + other.tokens, usd, self.seconds + other.seconds)


@frozen
class Costs:
    """`solving` is the attempts that give the reported score, and `learning` all that came before the test.

    `measuring` is grading the test and testing the starting library. It is no part of a method, or of `total`.
    """

    total: Cost = Cost()
    learning: Cost = Cost()
    solving: Cost = Cost()
    roles: dict[str, Cost] = field(factory=dict)
    measuring: Cost = Cost()

    def __add__(self, other: "Costs") -> "Costs":
        roles = {
            role: self.roles.get(role, Cost()) + other.roles.get(role, Cost()) for role in self.roles | other.roles
        }
        return Costs(
            self.total + other.total,
            self.learning + other.learning,
            self.solving + other.solving,
            roles,
            self.measuring + other.measuring,
        )


def costs(run: Archive) -> Costs:
    found = Costs()
    for row in (row for seed in run.seeds for row in run.sql(_QUERY, [seed])):
        purpose, role = row.pop("purpose"), row.pop("role")
        if purpose == "measuring":
            found += Costs(measuring=Cost(**row))
        else:
            found += Costs(Cost(**row), roles={role: Cost(**row)}, **{purpose: Cost(**row)})
    return found
