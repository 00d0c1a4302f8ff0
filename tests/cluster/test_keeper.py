"""Submitting, following and cancelling jobs at sites with all manner of habits."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Pipe

import pytest

from mbmo import RunError
from mbmo.workers.batch import cancelling, commands, jobs, keeper, slurm
from mbmo.workers.batch.pool import SYSTEMS
from mbmo.workers.batch.profile import Profile
from mbmo.workers.batch.script import job_script

ALL = ["slurm", "pbs", "sge"]
BANNER = (
    "Welcome to the Machine3 cluster\n3 jobs are waiting\n2027\n3.1\n\x1b[1mwarning: 3% of quota left\x1b[0m"
)
OUTAGE = "error: Socket timed out on send/recv operation"


class Driver:
    def __init__(self, connection, keepers_end):
        self.connection, self._keepers_end, self._heard = connection, keepers_end, []

    def is_heard(self):
        return not self._keepers_end.poll()

    def heard(self, kind=str):
        while self.connection.poll():
            self._heard.append(self.connection.recv())
        return "\n".join(str(message) for message in self._heard if isinstance(message, kind))


@pytest.fixture
def keeping(tmp_path, monkeypatch):
    for name in ("MIN_PAUSE", "MAX_PAUSE", "TICK"):
        monkeypatch.setattr(keeper, name, 0.01)
    monkeypatch.setattr(cancelling, "RETRY_PAUSES", [0.01] * 200)

    @contextmanager
    def keeping(site, jobs=2, **settings):
        system = SYSTEMS[site.system](Profile(site.system, jobs, "1GB", "01:00:00", **settings), "mbmo1a2b3c")
        private = tmp_path / "private"
        private.mkdir()
        order = keeper.Order(
            system, job_script(system, "tls://127.0.0.1:1", tmp_path, private), private, tmp_path
        )
        ours, theirs = Pipe()
        with ours, theirs, ThreadPoolExecutor(1) as thread:
            cleared = thread.submit(asyncio.run, keeper.Keeper(order, theirs).keep())
            try:
                yield Driver(ours, theirs)
            finally:
                ours.send(None)
            assert cleared.result()
        assert not site.queued()

    return keeping


@pytest.fixture
def followed(eventually):
    """The jobs are neither taken for dead nor replaced, however often the keeper asks."""

    def followed(site, driver, count=2):
        eventually(lambda: len(site.jobs()) >= count)
        asked = len(site.calls("status"))
        eventually(lambda: len(site.calls("status")) >= asked + 6 or driver.heard(RunError))
        assert not driver.heard(RunError)
        assert len(site.jobs()) == len(site.queued()) == count

    return followed


@pytest.mark.parametrize(
    ("system", "habits"),
    [
        *[(system, {"before": BANNER, "after": BANNER}) for system in ALL],
        *[(system, {"reply": "{id}"}) for system in ALL],
        *[(system, {"reply": "{id}", "before": "3"}) for system in ALL],
        *[(system, {"reply": "request 3 accepted", "after": "2027"}) for system in ALL],
        *[(system, {"reply": "", "then": OUTAGE}) for system in ALL],
        *[(system, {"rename": "site-name"}) for system in ALL],
        ("slurm", {"before": "Submitted batch job 3"}),
        ("slurm", {"then": "the wrapper's bookkeeping has failed"}),
        ("pbs", {"before": "3.login"}),
    ],
)
def test_only_own_jobs_are_followed_and_cancelled(system, habits, new_site, keeping, followed):
    site = new_site(system, **habits)
    with keeping(site) as driver:
        followed(site, driver)


@pytest.mark.parametrize("system", ALL)
def test_jobs_are_found_by_name_before_any_listing(system, new_site, keeping, eventually, monkeypatch):
    monkeypatch.setattr(keeper, "MIN_PAUSE", 1000)
    site = new_site(system, reply="request 3 accepted")
    with keeping(site, directives=["--job-name=mbmo" if system == "slurm" else "-N mbmo"]):
        eventually(lambda: len(site.jobs()) == 2)


@pytest.mark.parametrize(
    ("directive", "variable", "reply"),
    [
        ("--clusters=far", None, "Submitted batch job {id}{on}"),
        ("-M near,far", None, "{id};{cluster}"),
        ("-Mfar", None, "Submitted batch job {id}"),
        ("--clusters near,far", None, "Submitted batch job {id}"),
        ("--clusters=all", None, "accepted"),
        ("--clusters=near", "SBATCH_CLUSTERS", "accepted"),
        ("--requeue", "SLURM_CLUSTERS", "{id}"),
    ],
)
def test_jobs_on_another_cluster(directive, variable, reply, new_site, keeping, followed, monkeypatch):
    if variable:
        monkeypatch.setenv(variable, "far")
    site = new_site("slurm", remote=True, reply=reply)
    with keeping(site, directives=[directive]) as driver:
        followed(site, driver)
    assert [(job["id"], job["cluster"]) for job in site.jobs()] == [("105", "far"), ("106", "far")]


def test_the_environment_hides_no_job(new_site, keeping, followed, monkeypatch):
    for name in ("SQUEUE_STATES", "SQUEUE_PARTITION", "SCANCEL_PARTITION", "SBATCH_JOB_NAME"):
        monkeypatch.setenv(name, "mbmo")
    site = new_site("slurm", reply="accepted")
    with keeping(site) as driver:
        followed(site, driver)


@pytest.mark.parametrize("system", ALL)
@pytest.mark.parametrize("failure", [(1, "Connection refused"), (0, OUTAGE)])
def test_a_failing_status_command_proves_nothing(system, failure, new_site, keeping, followed):
    site = new_site(system, failing={"status": failure})
    with keeping(site) as driver:
        followed(site, driver)
        assert driver.heard().count(failure[1]) == 1


@pytest.mark.parametrize("system", ALL)
def test_a_hanging_question_holds_up_neither_submitting_nor_cancelling(system, new_site, keeping, eventually):
    site = new_site(system, hanging=["status"])
    with keeping(site, jobs=10):
        eventually(lambda: len(site.jobs()) == 10 and site.calls("status"))
    assert len(site.calls("status")) == 1


def test_a_command_that_hangs_is_given_up_and_tried_again(new_site, keeping, eventually, monkeypatch):
    async def run(command, environment):
        hangs = command[0] == "squeue" and site.settings["hanging"]
        monkeypatch.setattr(commands, "MAX_COMMAND_SECONDS", 0.01 if hangs else 600)
        return await commands.run(command, environment)

    monkeypatch.setattr(slurm, "run", run)
    site = new_site("slurm", hanging=["status"])
    with keeping(site, jobs=1) as driver:  # with one job, no two commands overlap
        eventually(lambda: "squeue timed out" in driver.heard())
        site.change(hanging=[])
        site.set_state(*site.queued(), "FAILED NonZeroExitCode")
        eventually(lambda: "NonZeroExitCode" in driver.heard(RunError))


@pytest.mark.parametrize("system", ALL)
def test_cancelling_is_repeated_until_it_works(system, new_site, keeping, eventually):
    site = new_site(system, failing={"cancel": (1, OUTAGE)})
    with keeping(site) as driver:
        eventually(lambda: len(site.jobs()) == 2)
        driver.connection.send(None)
        eventually(lambda: len(site.calls("cancel")) > 2)
        site.change(failing={})


@pytest.mark.parametrize("system", ALL)
def test_a_job_that_is_accepted_after_the_end_is_cancelled(system, new_site, keeping, eventually):
    site = new_site(system, hanging=["submit"])
    with keeping(site) as driver:
        eventually(lambda: len(site.calls("submit")) == 2)
        driver.connection.send(None)
        site.change(hanging=[])
    assert len(site.jobs()) == 2


@pytest.mark.parametrize(
    ("system", "habits", "cause"),
    [
        ("slurm", {"state": "PENDING PartitionTimeLimit"}, "can never start: PENDING PartitionTimeLimit"),
        ("slurm", {"state": "PENDING QOSMaxWallDurationPerJobLimit"}, "QOSMaxWallDurationPerJobLimit"),
        ("slurm", {"state": "PENDING DependencyNeverSatisfied", "reply": "ok"}, "DependencyNeverSatisfied"),
        ("slurm", {"state": "PENDING JobHeldAdmin"}, "is held: PENDING JobHeldAdmin"),
        ("pbs", {"state": "H\n    Hold_Types = s\n    comment = no fu\n\tnds"}, "held: state H, no funds"),
        ("pbs", {"state": "Q\n    comment = Can Never Run: Insufficient amount"}, "Insufficient amount"),
        ("pbs", {"state": "C"}, "ended before its worker joined (state C)"),
        ("pbs", {"state": "gone", "unknown": "qstat: {} Job has finished, use -x or -H"}, "ended before"),
        ("pbs", {"state": "gone", "unknown": "qstat: Unknown Job Id Error {}"}, "ended before"),
        ("sge", {"state": "Eqw\nerror reason    1:          can't chdir to /x"}, "Eqw, can't chdir to /x"),
        ("sge", {"state": "hqw"}, "is held: state hqw"),
        *[(system, {"state": "gone"}, "ended before its worker joined") for system in ALL],
        *[(system, {"failing": {"submit": (1, "no queue 3")}}, "refused: no queue 3") for system in ALL],
        *[(system, {"failing": {"submit": (0, "no queue 3")}}, "reply: no queue 3") for system in ALL],
    ],
)
def test_jobs_that_give_no_worker_end_the_run(
    system, habits, cause, new_site, keeping, eventually, monkeypatch
):
    monkeypatch.setattr(jobs, "MAX_HELD_SECONDS", 0)
    with keeping(new_site(system, **habits)) as driver:
        eventually(lambda: driver.heard(RunError))
        assert cause in driver.heard(RunError)


@pytest.mark.parametrize(
    ("system", "state", "cause"),
    [
        ("slurm", "PENDING ReqNodeNotAvail, Reserved for maintenance", "Reserved for maintenance"),
        ("slurm", "PENDING QOSMaxJobsPerUserLimit", "QOSMaxJobsPerUserLimit"),
        ("pbs", "H\n    depend = afterok:3.head", "state H"),
        ("sge", "hqw\njid_predecessor_list:       3", "state hqw"),
        ("sge", "qw\nscheduling info:            cannot run in PE smp", "cannot run in PE smp"),
    ],
)
def test_jobs_that_may_yet_start_are_awaited(system, state, cause, new_site, keeping, followed, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_HELD_SECONDS", 0)
    site = new_site(system, state=state)
    with keeping(site) as driver:
        followed(site, driver)
        assert driver.heard().count(cause) == 1


@pytest.mark.parametrize(
    ("system", "state"),
    [
        ("sge", "qw\nscheduling info:            There are no messages available"),
        ("sge", 'qw\nscheduling info:            queue instance "main@node" dropped because it is full'),
        ("pbs", "Q\n    comment = Not Running: Insufficient amount of resource: ncpus"),
    ],
)
def test_nothing_is_said_of_a_job_that_waits_for_its_turn(system, state, new_site, keeping, followed):
    site = new_site(system, state=state)
    with keeping(site) as driver:
        followed(site, driver)
        assert not driver.heard()


def test_a_hold_is_respected_while_others_work(new_site, keeping, followed, eventually, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_HELD_SECONDS", 0)
    site = new_site("slurm", state="PENDING JobHeldAdmin", hanging=["status"])
    with keeping(site) as driver:
        driver.connection.send({"0"})
        eventually(driver.is_heard)
        site.change(hanging=[])
        followed(site, driver)
        assert "JobHeldAdmin" in driver.heard()


def test_a_limit_on_submissions_leaves_the_others_waiting(new_site, keeping, followed):
    site = new_site("slurm", limit=1)
    with keeping(site) as driver:
        followed(site, driver, count=1)
        assert "QOSMaxSubmitJobPerUserLimit" in driver.heard()


@pytest.mark.parametrize("system", ALL)
def test_a_job_is_tried_three_times_once_there_has_been_a_worker(system, new_site, keeping, eventually):
    site = new_site(system)
    with keeping(site, jobs=1) as driver:
        eventually(site.queued)
        site.change(state="gone")
        driver.connection.send({"0"})
        driver.connection.send(set())
        eventually(lambda: driver.heard(RunError))
    assert len(site.jobs()) == 1 + 3
