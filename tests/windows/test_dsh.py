"""Tests the real DeepSeek Harness for Windows."""


def test_running_dsh_searches_and_allows_repeated_reconnects(api, tavily, dsh_home, start_dsh):
    original = b"# mine\r\n[]\r\n"
    (patch := dsh_home / "cordis.patch.yml").write_bytes(original)
    api.agents.connect()
    dsh = start_dsh()
    result = dsh.search("潮汐")
    assert "tavily.example" in result.text
    assert tavily.searches[0][0] == "潮汐"
    assert dsh.deepseek.built_in_search_count == 0

    # DSH opens the file after each change, and Windows cannot replace an open file.
    for _round in range(10):
        api.agents.disconnect()
        assert patch.read_bytes() == original
        api.agents.connect()
