// The server listens on every address, and has no setting for that. This binds it to a free port on loopback, and
// prints its URL. It also ends the server with its standard input, so that it cannot outlive a test that is killed.
import http from "node:http";

const listen = http.Server.prototype.listen;
http.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    const { address, port } = this.address();
    console.log(`http://${address}:${port}/mcp`);
  });
};
process.stdin.on("end", () => process.exit()).resume();
