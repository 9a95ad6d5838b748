"""Screenshots of the Settings, About, import and doctor dialogs."""

from tests.support.waiting import wait_until


async def capture_screens(session):
    driver, window = session.driver, session.window
    driver.click(window.header.settings_button)
    for number, tab in enumerate(window.settings_dialog.tabs.buttons, start=1):
        driver.click(tab)
        await session.capture(f"settings-{number}", window.settings_dialog)
    window.settings_dialog.reject()
    driver.click(window.tab_bar.about_button)
    await session.capture("about", window.about_dialog)
    window.about_dialog.reject()
    (old := session.dsh_home / "web-search-providers/user-config.json").parent.mkdir()
    old.write_text('{"tavilyApiKey": "tvly-old", "tavilySearchDepth": "advanced"}')
    (session.dsh_home / "profiles/sdk").mkdir(parents=True)
    (session.dsh_home / "profiles/sdk/cordis.patch.yml").write_text("[]\n- id: hmr\n")
    window.import_dialog.present()
    await wait_until(window.import_dialog.import_button.isEnabled)
    await session.capture("import", window.import_dialog)
    window.import_dialog.reject()
    session.api.settings.configure({"use.search": "serper"})
    window.doctor_dialog.present()
    await wait_until(window.doctor_dialog.copy_button.isEnabled)
    await session.capture("doctor", window.doctor_dialog)
    window.doctor_dialog.reject()
