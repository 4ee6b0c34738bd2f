// Package mcp is a client for the tools of Model Context Protocol servers,
// a reader of the .mcp.json files that list them, and a server of tools.
//
// The client speaks every revision from 2024-11-05 to 2026-07-28, over stdio,
// streamable HTTP and HTTP+SSE, and finds out by itself which one a server
// expects. It leaves out resources, prompts, sampling and tasks, and leaves
// OAuth to an [Authorizer].
//
// Servers are not trusted to behave. Every wait has a time limit, a message
// may be 64 MiB long and 200 levels deep, and configured headers go to the
// configured origin alone.
//
// A [Service] answers clients of the same revisions, over stdio and
// streamable HTTP. It takes no batches and sends no requests of its own.
package mcp
