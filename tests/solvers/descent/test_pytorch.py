import contextlib
import copy
import io
import random

import numpy as np
import pytest

from mbmo_solvers.descent import Adam, GradientDescent, LineSearch, Momentum, minimize

torch = pytest.importorskip("torch")
TorchLineSearch = pytest.importorskip("mbmo_solvers.descent.pytorch").TorchLineSearch
nn, optim, assert_close = torch.nn, torch.optim, torch.testing.assert_close

A = np.random.default_rng(0).normal(size=(60, 4)) * [1, 0.5, 0.2, 0.1]
B = A @ [1, -2, 3, 4]
X, Y = torch.tensor(A), torch.tensor(B)[:, None]
POLICIES = ["keep", "reset", "extrapolate"]


def network(*middle):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 6), *middle, nn.Tanh(), nn.Linear(6, 1)).double()


class Training:
    """Least squares, with a search after every epoch unless the settings say otherwise."""

    def __init__(self, model, optimizer=None, batch_size=60, **settings):
        self.model, self.batch_size = model, batch_size
        self.optimizer = optimizer or optim.SGD(model.parameters(), 0.01, momentum=0.5)
        line_search = LineSearch(**{"interval": 1} | settings)
        self.search = TorchLineSearch(self.optimizer, model, lambda: self.loss(), line_search, n_rows=60)

    def loss(self, rows=slice(None)):
        return (self.model(X[rows]) - Y[rows]).square().mean()

    def epoch(self):
        for rows in torch.randperm(60).split(self.batch_size):

            def closure(rows=rows):
                self.optimizer.zero_grad()
                (loss := self.loss(rows)).backward()
                return loss

            self.optimizer.step(closure)

    def run(self, epochs):
        for _ in range(epochs):
            self.epoch()
            self.search.step()
        return self


@pytest.mark.parametrize(
    "settings",
    [*({"interval": 2, "moments": policy} for policy in POLICIES), LineSearch.published().get_params()],
    ids=[*POLICIES, "published"],
)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (GradientDescent(0.2), lambda parameters: optim.SGD(parameters, 0.2)),
        (Momentum(0.05, 0.5), lambda parameters: optim.SGD(parameters, 0.05, momentum=0.5)),
        (Adam(0.02), lambda parameters: optim.Adam(parameters, 0.02)),
    ],
    ids=["gd", "momentum", "adam"],
)
def test_it_takes_the_steps_of_minimize(ours, theirs, settings):
    def squares(weights, rows):
        errors = A @ weights - B
        return np.mean(errors**2), 2 * errors @ A / 60

    run = minimize(squares, np.zeros(4), ours, max_epochs=30, line_search=LineSearch(**settings), n_rows=60)
    model = nn.Linear(4, 1, bias=False).double()
    nn.init.zeros_(model.weight)
    training = Training(model, theirs(model.parameters()), **settings).run(30)
    assert training.search.steps == run.steps and max(run.steps) > 1
    np.testing.assert_allclose(model.weight.detach()[0], run.weights, rtol=1e-6)


@pytest.mark.parametrize("moments", POLICIES)
@pytest.mark.parametrize(
    "name",
    ["Adadelta", "Adafactor", "Adagrad", "AdamW", "Adamax", "ASGD", "LBFGS", "NAdam", "RMSprop", "Rprop"],
)
def test_it_speeds_up_any_optimiser_that_takes_short_steps(name, moments):
    def final_loss(**settings):
        model = network()
        optimizer = getattr(optim, name)(model.parameters(), lr=1e-4)
        return Training(model, optimizer, armijo=0, **settings).run(6).loss()

    assert final_loss(moments=moments) < final_loss(max_step=1)


def test_a_search_that_does_not_jump_leaves_no_trace():
    def outcome(searching):
        random.seed(1)
        np.random.seed(1)
        torch.manual_seed(1)
        model = network(nn.BatchNorm1d(6), nn.Dropout(0.3), nn.utils.spectral_norm(nn.Linear(6, 6)))
        model.register_forward_hook(lambda _, __, out: out + 0.01 * (random.random() + np.random.rand()))
        training = Training(model, batch_size=20, armijo=1e9, moments="reset")
        for _ in range(3):
            training.epoch()
            if searching:
                training.search.step()
        gradients = [parameter.grad for parameter in model.parameters()]
        return model.state_dict(), training.optimizer.state_dict()["state"], gradients

    assert_close(outcome(True), outcome(False), rtol=0, atol=0)


def test_the_loss_runs_in_training_mode_with_the_same_random_numbers():
    model, seen = network(nn.Dropout(0.5)).eval(), []
    model[0].train()

    def loss():
        mask = model[1](torch.ones(30))
        seen.append((tuple(mask.tolist()), random.random(), np.random.rand(), torch.is_grad_enabled()))
        return 1.0

    search = TorchLineSearch(optim.SGD(model.parameters()), model, loss, LineSearch(interval=1))
    torch.rand(1), random.random(), np.random.rand()
    search.step()
    assert len(seen) > 2 and len(set(seen)) == 1
    assert set(seen[0][0]) == {0, 2} and seen[0][-1] is False
    assert [module.training for module in model.modules()] == [False, True, False, False, False]


def test_after_a_jump_batch_norm_has_the_statistics_of_the_new_weights():
    model = network(norm := nn.BatchNorm1d(6))
    training, buffer = Training(model), norm.running_mean
    training.loss = lambda rows=None: (
        sum(Training.loss(training, part) for part in torch.arange(60).split(20)) / 3
    )
    training.run(2)
    assert training.search.steps[-1] > 1
    torch.optim.swa_utils.update_bn(X.split(20), expected := copy.deepcopy(model))
    assert_close([norm.running_mean, norm.running_var], [expected[1].running_mean, expected[1].running_var])
    assert norm.running_mean is buffer and norm.momentum == 0.1 and norm.num_batches_tracked == 6


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("how", ["script", "trace"])
def test_a_compiled_model_jumps_like_the_plain_one(how):
    plain, model = (
        network(nn.BatchNorm1d(6), nn.Linear(6, 6), nn.BatchNorm1d(6, momentum=0.3)) for _ in "ab"
    )
    compiled = torch.jit.script(model) if how == "script" else torch.jit.trace(model, X, check_trace=False)
    compiled.load_state_dict(plain.state_dict())  # Tracing has run it once.
    assert Training(compiled).run(1).search.steps == Training(plain).run(1).search.steps == [3]
    assert_close(compiled.state_dict(), plain.state_dict())


def test_it_jumps_under_autocast_and_the_training_goes_on():
    def trained(block):
        model = network().float()
        optimizer = optim.SGD(model.parameters(), 0.01)

        @torch.autocast("cpu")
        def loss():
            return (model(X.float()).float() - Y).square().mean()

        with block:
            search = TorchLineSearch(optimizer, model, loss, LineSearch(interval=1))
            for _ in range(3):
                optimizer.zero_grad()
                loss().backward()
                optimizer.step()
                search.step()
        assert max(search.steps) > 1
        return model.state_dict()

    assert_close(trained(torch.autocast("cpu")), trained(contextlib.nullcontext()), rtol=0, atol=0)


def test_batch_norm_that_the_loss_puts_in_eval_mode_keeps_its_statistics():
    class FineTuning(Training):
        def loss(self, rows=slice(None)):
            self.model[1].eval()
            return super().loss(rows)

    model = network(norm := nn.BatchNorm1d(6))
    assert max(FineTuning(model).run(3).search.steps) > 1
    assert (norm.running_mean == 0).all() and (norm.running_var == 1).all()


def test_a_jump_moves_every_group_by_the_same_step_and_no_frozen_parameter():
    model = network()
    model[0].bias.requires_grad_(False)
    groups = [{"params": model[0].parameters(), "lr": 0.02}, {"params": [model[2].weight]}]
    training = Training(model, optim.SGD(groups, 0.001))
    start = copy.deepcopy(model.state_dict())
    training.epoch()
    reached = copy.deepcopy(model.state_dict())
    training.search.step()
    assert training.search.steps == [3]
    assert_close(model.state_dict(), {name: old + 3 * (reached[name] - old) for name, old in start.items()})
    assert len(training.search.state_dict()["weights"]) == 24 + 6


@pytest.mark.parametrize("change", ["freeze", "unfreeze", "add a group"])
def test_the_search_starts_anew_when_other_parameters_are_trained(change):
    model = network()
    model[0].weight.requires_grad_(change != "unfreeze")
    training = Training(model, optim.Adam(model[0].parameters(), 1e-3), moments="extrapolate").run(2)
    model[0].weight.requires_grad_(change != "freeze")
    if change == "add a group":
        training.optimizer.add_param_group({"params": model[2].parameters()})
    before = model[0].weight.clone()
    training.run(2)
    assert training.search.steps == [3, 3, 3]
    assert torch.equal(model[0].weight, before) == (change == "freeze")


@pytest.mark.filterwarnings("error")
def test_a_scheduler_works_as_usual():
    training = Training(network(), moments="reset")
    scheduler = optim.lr_scheduler.ExponentialLR(training.optimizer, 0.5)
    for _ in range(3):
        training.run(1)
        scheduler.step()
    assert max(training.search.steps) > 1
    assert training.optimizer.param_groups[0]["lr"] == 0.01 / 8


@pytest.mark.parametrize("moments", POLICIES)
def test_a_training_carries_on_exactly_from_a_checkpoint(moments):
    def new():
        model = network(nn.BatchNorm1d(6), nn.Dropout(0.1))
        return Training(model, optim.Adam(model.parameters(), 0.0005), 20, interval=2, moments=moments)

    whole, file = new().run(5), io.BytesIO()
    parts = {name: getattr(whole, name).state_dict() for name in ("model", "optimizer", "search")}
    torch.save((parts, torch.get_rng_state()), file)
    whole.run(6)

    resumed = new()
    parts, random_state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    for name, state in parts.items():
        getattr(resumed, name).load_state_dict(state)
    torch.set_rng_state(random_state)
    resumed.run(6)
    assert resumed.search.steps == whole.search.steps and whole.search.steps[2] > 1
    assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_the_state_of_another_model_is_refused():
    state = Training(network(nn.Linear(6, 6))).search.state_dict()
    with pytest.raises(ValueError, match="6 tensors with 79 values, where the optimiser has 4 with 37"):
        Training(network()).search.load_state_dict(state)


def test_parameters_keep_their_dtype_layout_and_memory():
    dtypes = [torch.bfloat16, torch.float16, torch.float32, torch.float64, torch.complex64]
    model = nn.ParameterList(nn.Parameter(torch.ones(2, 3, dtype=dtype).T) for dtype in dtypes)
    before = [(each.dtype, each.stride(), each.data_ptr()) for each in model]

    def loss():
        return sum(each.abs().square().sum().double() for each in model)

    optimizer = optim.SGD(model.parameters(), 1 / 16)
    search = TorchLineSearch(optimizer, model, loss, LineSearch(interval=1))
    loss().backward()
    optimizer.step()
    search.step()
    assert all((each == 1 - 3 / 8).all() for each in model)
    assert [(each.dtype, each.stride(), each.data_ptr()) for each in model] == before


def test_a_sparse_momentum_is_kept_instead_of_extrapolated():
    model, words = nn.Embedding(5, 2, sparse=True), torch.tensor([1, 3])
    optimizer = optim.SGD(model.parameters(), 0.01, momentum=0.9)
    settings = LineSearch(interval=1, moments="extrapolate")
    search = TorchLineSearch(optimizer, model, lambda: model(words).square().sum(), settings)
    model(words).square().sum().backward()
    optimizer.step()
    search.step()
    assert search.steps == [3]
    assert_close(optimizer.state[model.weight]["momentum_buffer"].to_dense(), model.weight.grad.to_dense())


def test_an_interruption_at_a_trial_step_leaves_the_model_as_it_was():
    training = Training(model := network(nn.BatchNorm1d(6)))
    training.epoch()
    before = copy.deepcopy(model.eval().state_dict())

    def interrupt(*_):
        if not torch.equal(model[0].weight, before["0.weight"]):
            raise KeyboardInterrupt

    model.register_forward_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        training.search.step()
    assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert not model.training


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"optimizer": Adam()}, ValueError, "optimizer must be a torch.optim.Optimizer"),
        ({"model": None}, ValueError, "model must be a torch.nn.Module"),
        ({"loss": torch.tensor(1.0)}, ValueError, "loss must be a function without arguments"),
        ({"loss": lambda: None}, TypeError, "loss must return one number.*got None"),
        ({"loss": lambda: torch.ones(2)}, TypeError, "loss must return one number"),
        ({"loss": lambda: np.nan}, ValueError, "must be finite; got nan"),
        ({"line_search": LineSearch.published()}, ValueError, "needs n_rows"),
        ({"line_search": LineSearch(interval=0)}, ValueError, "interval must be a positive integer"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    model = network()
    arguments = {"optimizer": optim.SGD(model.parameters()), "model": model, "loss": lambda: 1.0}
    with pytest.raises(error, match=message):
        TorchLineSearch(**arguments | changes)
