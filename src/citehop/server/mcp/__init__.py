"""citehop as an MCP server, over stdio or Streamable HTTP."""
