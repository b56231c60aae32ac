"""A Streamable HTTP server made with the official SDK, of either generation, on a given port."""
import base64
import sys

try:
    from mcp.server.mcpserver import Context, Image, MCPServer
    server, options = MCPServer("sums"), {"port": int(sys.argv[1])}
except ImportError:
    from mcp.server.fastmcp import Context, FastMCP, Image
    server, options = FastMCP("sums", port=int(sys.argv[1])), {}


@server.tool()
async def add(numbers: list[int], context: Context) -> int:
    """Add numbers up."""
    await context.report_progress(1, 2, "adding")
    return sum(numbers)


@server.tool()
def picture(data: str) -> Image:
    """Give a picture back."""
    return Image(data=base64.b64decode(data), format="png")


server.run("streamable-http", **options)
