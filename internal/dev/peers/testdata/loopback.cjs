// Preloaded into Node servers that have no host option, to keep them off every
// interface but loopback. Passing a host to listen would bind later, and the
// conformance runner reads its port at once, so this wraps the step that binds.
const { prototype } = require("node:net").Server;
const bind = prototype._listen2;
if (typeof bind !== "function") {
  throw new Error("this version of Node cannot be confined to loopback");
}
prototype._listen2 = function (_host, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
