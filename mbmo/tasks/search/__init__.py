"""Tuning a task: a search for each family of learners, and a strategy that shares out the time."""

from mbmo.tasks.search.running import run_task, search_of, task_of, task_study

__all__ = ["run_task", "search_of", "task_of", "task_study"]
