"""Tests for reporting and logging an unhandled exception."""

import asyncio
import sys

import pytest

from searchdeck_gui.exception_handler import ExceptionReporter


@pytest.mark.parametrize("error_source", ["handler", "task"])
async def test_unhandled_exception_is_reported_and_logged_without_its_message(
    open_window, tavily, api, monkeypatch, async_cleanup, error_source
):
    def raise_error(*_arguments, **_keywords):
        raise ValueError(tavily.key)

    driver, loop = open_window(), asyncio.get_running_loop()
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    async_cleanup.callback(loop.set_exception_handler, None)
    ExceptionReporter(driver.store).install(loop)
    with monkeypatch.context() as patch:
        if error_source == "handler":
            patch.setattr(driver.card.editors, "require_valid", raise_error)
        else:
            patch.setattr(api.calls, "test_provider", raise_error)
        driver.click(driver.card.test_button)
        await driver.wait_for_text(
            driver.window.error_banner.message, "An unexpected error occurred"
        )
    displayed_text, log_text = (
        driver.window.error_banner.message.text(),
        api.paths.window_log.read_text("utf-8"),
    )
    assert (
        "ValueError" in log_text,
        "in raise_error" in log_text,
        "window.log" in displayed_text,
    ) == (True,) * 3
    assert tavily.key not in log_text + displayed_text
    await driver.wait_for_text(driver.card.test_button, "Test connection")
    driver.click(driver.card.test_button)
    await driver.wait_for_text(driver.card.status_message, "Test passed")
