"""Trials of two ranks each, with gloo over loopback. The programs run as a user would start them."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import mbmo

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not (find_spec("torch") and find_spec("lightning")),
    reason="needs Lightning on Linux",
)

# It has no guard for `__main__`, and each rank notes how far it has come.
LIGHTNING = """
import lightning, torch, mbmo
from mbmo.frameworks import LightningCallback
from mbmo.search import Proposal, Verdict

class Network(lightning.LightningModule):
    def __init__(self, folder=None):
        super().__init__()
        self.weight, self.folder = torch.nn.Parameter(torch.tensor(8.0)), folder
    def training_step(self, batch):
        return self.weight * batch.float().mean()
    def validation_step(self, batch):
        self.log("val_loss", self.weight + 0, sync_dist=True)
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1.0)
    def on_train_end(self):
        with (self.folder / f"rank-{self.global_rank}").open("a") as file:
            file.write(f"{self.global_step} ")

def train(params, trial):
    callback = LightningCallback(trial, {"loss": "val_loss"})
    quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False)
    options = dict(max_epochs=9, accelerator="cpu", devices=2, callbacks=[callback])
    trainer = lightning.Trainer(**options, **params, **quiet)
    rows = torch.utils.data.DataLoader([0, 2])
    trainer.fit(Network(trial.folder), rows, rows, ckpt_path=callback.checkpoint)

class PausingOnce:
    def propose(self, view, n, budgets, rng):
        paused = [trial for trial in view.trials if trial.state == "paused"]
        return [Proposal(paused[0] if paused else {"strategy": MODES[len(view.trials)]})]
    def judge(self, view, trial, budgets):
        if trial.params["strategy"] == "ddp_spawn":  # whose ranks are the slowest to start
            return Verdict.STOP
        return Verdict.GO_ON if trial.resume_step else Verdict.PAUSE

MODES, train.waits_for_verdicts = ["ddp_fork", "ddp", "ddp_spawn"], True
options = {"max_steps": 3, "resumable": True, "storage": "s.jsonl", "strategy": PausingOnce()}
mbmo.run(mbmo.Study({"strategy": MODES}, {"loss": "min"}, **options), train, budget=3, workers=1)
"""

# Each trial waits for the other, so that both hold their ports at once.
TORCHRUN = """
import json, os, time, torch, torch.distributed as ranks
from mbmo.frameworks import ScriptTrial

trial = ScriptTrial()
ranks.init_process_group("gloo")
(trial.folder / f"rank-{ranks.get_rank()}").write_text(json.dumps([os.getpid(), os.environ["MASTER_PORT"]]))
while len([*trial.folder.parent.glob("*/rank-*")]) < 4:
    time.sleep(0.05)
for step in (1, 3):
    ranks.all_reduce(loss := torch.tensor(ranks.get_rank() + 1 / step))
    if ranks.get_rank() == 0:
        trial.report(step, {"loss": loss})
time.sleep(600)
"""


def run(*arguments):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.timeout(900)  # six processes import Lightning
def test_lightning_trains_pauses_and_resumes_in_each_launch_mode():
    Path("tune.py").write_text(LIGHTNING)
    printed = run("tune.py")
    trials = mbmo.load("s.jsonl").trials
    assert [(trial.state, trial.message) for trial in trials] == [("ok", "")] * 3, printed
    # The ranks' gradients are 0 and 2, so only their mean takes the weight down by 1 a step.
    assert [list(trial.curve["loss"]) for trial in trials] == [[7, 6, 5], [7, 6, 5], [7]]
    for rank in (0, 1):
        assert [(trial.folder / f"rank-{rank}").read_text() for trial in trials] == ["1 3 ", "1 3 ", "1 "]


def test_torchrun_trials_run_side_by_side_and_end_with_all_their_ranks(is_gone):
    Path("train.py").write_text(TORCHRUN)
    space = 'x = { type = "real", low = 0, high = 1 }'
    Path("study.toml").write_text(f'max_steps = 2\n[space]\n{space}\n[objectives]\nloss = "min"\n')
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "train.py", "{x}"]
    run("-m", "mbmo", "run", "study.toml", "--out", "run", "--budget", "2", "--workers", "2", "--", *command)
    trials = mbmo.load("run").trials
    assert [list(trial.curve["loss"]) for trial in trials] == [pytest.approx([3, 5 / 3])] * 2
    notes = [json.loads(path.read_text()) for path in Path("run").glob("*/*/rank-*")]
    assert (len(notes), len({port for _, port in notes})) == (4, 2)
    assert all(is_gone(pid) for pid, _ in notes)


def test_a_rank_that_runs_the_whole_program_again_is_told_what_to_use(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("NODE_RANK", "0")
    with pytest.raises(mbmo.InputError, match='use strategy="ddp_spawn"'):
        mbmo.tune(lambda params: 0, {"x": [0, 1]}, {"loss": "min"}, storage="s.jsonl")
    assert not Path("s.jsonl").exists()
