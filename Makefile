PYTHON ?= python3
BIN := .venv/bin

# About two minutes of tests from every layer. None depends on a race or on the machine's speed.
QUICK := $(addprefix tests/, \
	space trials infill surrogates pareto/test_attainment.py pareto/test_boxes.py \
	methods/test_methods.py::test_parts_can_be_swapped_and_the_seed_still_holds \
	study/test_results.py study/test_study.py \
	workers/test_live_trial.py workers/test_workers.py::test_an_exception_keeps_its_message \
	workers/test_workers.py::test_a_crash_costs_one_trial cluster/test_profiles.py \
	tuning/test_tune.py::test_the_budget_is_a_total_across_runs \
	tuning/test_reports.py::test_reports_reach_the_journal_and_end_at_max_steps \
	report/test_analyses.py \
	scripts/test_command.py scripts/test_lines.py scripts/test_rules.py scripts/test_study_file.py \
	tasks/data/test_declared.py tasks/data/test_formats.py tasks/test_metrics.py tasks/test_split.py \
	solvers/test_kernel.py solvers/svm/test_regression.py solvers/descent/test_line_search.py \
	benchmark/test_problems.py integrations/test_search_cv.py::test_an_exhausted_grid_gives_what_grid_search_gives \
	cli/test_extras.py cli/test_stored_folders.py)

# What else depends on the operating system: processes, pipes and locks.
PORTABLE := $(addprefix tests/, \
	workers/test_cleanup.py workers/test_logging.py workers/test_portability.py \
	workers/test_workers.py::test_a_timeout_stops_native_code_and_all_that_it_started \
	workers/test_workers.py::test_too_much_memory_ends_the_trial \
	workers/test_scripts.py::test_a_script_without_a_guard_can_spawn_and_its_errors_name_file_and_line \
	tuning/test_reports.py::test_reports_outlive_a_crash_and_a_timeout)

# What else leans on dask, scikit-learn, Optuna, Altair and typer.
BOUNDS := $(addprefix tests/, \
	workers/test_workers.py::test_a_study_runs_through_a_schedulers_address_and_leaves_nothing \
	tuning/test_reports.py::test_a_dask_scheduler_keeps_no_report \
	cluster/test_runs.py::test_the_slots_of_a_job_get_its_gpus_and_report \
	solvers/svm/test_contract.py::test_passes_scikit_learns_checks solvers/descent/test_classifier.py \
	integrations/test_search_cv.py::test_scikit_learns_checks \
	integrations/test_search_cv.py::test_a_pipeline_clones_pickles_and_nests \
	integrations/test_tuned_models.py tasks/test_encodings.py tasks/test_task.py tasks/data/test_tables.py \
	integrations/test_optuna.py report/test_charts.py \
	cli/test_portfolio.py cli/test_run_command.py cli/test_tune_command.py::test_bad_input_gets_one_line_and_no_work)

.PHONY: demo test test-quick test-plain test-lowest list-windows-tests lint docs

demo: .venv/installed
	$(BIN)/mbmo tune --demo

test: .venv/installed
	$(BIN)/pytest

test-quick: .venv/installed
	$(BIN)/pytest $(QUICK)

# Without any extra, from wheels alone, and on any Python: make test-plain PLAIN_PYTHON=python3.15
PLAIN_PYTHON ?= $(BIN)/python
test-plain: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(PLAIN_PYTHON) .venv/plain
	$(BIN)/uv pip install --quiet --python .venv/plain --only-binary :all: --no-binary mbmo \
		--editable . --group test-quick
	.venv/plain/bin/pytest $(QUICK)

# With the oldest version that pyproject.toml allows of each dependency, and the newest test tools.
test-lowest: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[all]"
	$(BIN)/uv pip install --quiet --python .venv/lowest --group test
	.venv/lowest/bin/pytest $(QUICK) $(BOUNDS)

# .ci/windows runs these under Wine. Batch jobs need Linux.
list-windows-tests:
	@echo $(filter-out tests/cluster/%,$(QUICK)) $(PORTABLE)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	mkdir -p build
	$(BIN)/typer mbmo.cli utils docs --name mbmo --title "Command line" --output build/commands.md
	$(BIN)/zensical build --strict --clean

# pip reads dependency groups from 25.1 on.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[all]" --group dev
	touch $@

.venv/installed-docs: .venv/installed
	$(BIN)/pip install --quiet --group docs
	touch $@
