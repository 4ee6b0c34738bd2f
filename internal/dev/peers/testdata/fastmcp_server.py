"""A FastMCP server that wants a login: fastmcp_server.py <port> <public origin>.

Its tokens are said to last two seconds. They are honoured for a minute more,
unless they are replaced or /expire is requested, because FastMCP ends a login
when it is shown an expired token and a loaded machine can delay any request.
"""

import sys

from fastmcp import FastMCP
from fastmcp.server.auth.auth import ClientRegistrationOptions
from fastmcp.server.auth.providers import in_memory
from starlette.responses import PlainTextResponse

in_memory.DEFAULT_ACCESS_TOKEN_EXPIRY_SECONDS = 2


class Provider(in_memory.InMemoryOAuthProvider):
    async def exchange_authorization_code(self, *args):
        return self.with_leeway(await super().exchange_authorization_code(*args))

    async def exchange_refresh_token(self, *args):
        return self.with_leeway(await super().exchange_refresh_token(*args))

    def with_leeway(self, tokens):
        self.access_tokens[tokens.access_token].expires_at += 60
        return tokens


provider = Provider(base_url=sys.argv[2], client_registration_options=ClientRegistrationOptions(enabled=True))
server = FastMCP("guarded", auth=provider)


@server.tool
def greet(name: str) -> str:
    return f"Hello, {name}!"


@server.custom_route("/expire", methods=["GET"])
async def expire(_):
    for token in provider.access_tokens.values():
        token.expires_at = 1
    return PlainTextResponse("")


server.run(transport="http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False, log_level="error")
