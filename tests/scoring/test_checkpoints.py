from app.scoring.checkpoints import ClaimState, ClaimTracker, Stage

PASS, DOUBT, STRANGER = (5, True), (1, False), (-5, False)


def run(tracker, seconds, outcome):
    """Second, seconds scored and stage of each checkpoint."""
    checkpoints = []
    for second in seconds:
        if (step := tracker.step(second)) and step.is_checkpoint:
            checkpoints.append((second, step.n_seconds, tracker.advance(step, *outcome)))
    return checkpoints


def test_a_claim_is_over_after_four_failed_checkpoints():
    tracker = ClaimTracker()
    stages = [Stage.CHECKPOINT] * 3 + [Stage.LAST]
    expected = list(zip((3, 6, 10, 15), [10] * 4, stages, strict=True))
    assert run(tracker, range(1, 60), DOUBT) == expected and tracker.state is ClaimState.OVER


def test_a_claim_in_mid_call_has_a_checkpoint_at_once():
    assert [second for second, *_ in run(ClaimTracker(4), range(4, 30), DOUBT)] == [4, 6, 10, 15]
    assert [second for second, *_ in run(ClaimTracker(42), range(42, 70), DOUBT)] == [42, 47]


def test_an_acceptance_holds_in_doubt_and_is_won_back_in_attempts_of_four_checkpoints():
    tracker = ClaimTracker()
    run(tracker, range(1, 4), PASS)
    assert [n for _, n, _ in run(tracker, range(4, 21), DOUBT)] == [3, 4, 5, 5]
    assert tracker.state is ClaimState.ACCEPTED
    failed = run(tracker, range(21, 66), STRANGER)
    assert [second for second, _, stage in failed if stage is Stage.LAST] == [25, 45, 65]
    run(tracker, range(66, 71), DOUBT)
    assert tracker.state is ClaimState.WITHDRAWN
    run(tracker, range(71, 76), PASS)
    assert tracker.state is ClaimState.ACCEPTED
