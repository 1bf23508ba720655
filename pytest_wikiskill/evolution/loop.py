"""Algorithm 1 of the WikiSkill paper. Every method runs on it.

The `lookahead` calls only start work early. Skip them on a first reading.
"""

from .lookahead import Lookahead
from .proposing import propose
from .rollouts import RolloutCapReached
from .run import Run
from .schedule import PlannedStep
from .stopping import reason_to_stop
from .training import train
from .validation import validate, validate_baseline


async def evolve(run: Run, lookahead: Lookahead) -> None:
    if run.state.baseline is None:
        lookahead.start_first_training()
        run.show_phase("baseline")
        run.save_baseline(await validate_baseline(run))

    try:
        for planned in run.remaining_steps():
            if reason := await reason_to_stop(run, planned):
                return run.finish(reason)
            await take_step(run, planned, lookahead)
    except RolloutCapReached as cap:
        return run.finish(str(cap))
    return run.finish()


async def take_step(run: Run, planned: PlannedStep, lookahead: Lookahead) -> None:
    run.show_phase("training", planned)
    traces = await train(run, planned)

    run.show_phase("proposing", planned)
    lookahead.start_testing_initial_skills()
    step, method, proposal = await propose(run, planned, traces)  # WikiSkill updates its wiki, then edits one skill

    decision = None
    if (candidate := proposal.candidate_against(run.skills)) is not None:
        run.show_phase("validating", planned)
        watcher = lookahead.watch_validation(planned, candidate)
        decision = await validate(run, planned, candidate, watcher)  # the gate compares it with the best so far

    attempt = run.describe_attempt(step, proposal, decision)
    method = method.learn(attempt.for_method)  # a rejection never rolls the wiki back
    await run.commit(step, method, attempt, decision)
