"""`searchdeck mcp`: web_search and web_fetch for any MCP client, over standard input and output."""
