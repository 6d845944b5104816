// Usage: node drive.js PORT KEY
// Calls a server on loopback through the npm package "yourls", and prints the
// answers as one JSON object.
const http = require('node:http');
const net = require('node:net');
const { promisify } = require('node:util');
const Yourls = require('yourls');

const [port, key] = process.argv.slice(2);

// The client cannot be given a port.
http.globalAgent.createConnection = () => net.connect(Number(port), '127.0.0.1');

const call = (signature, method, ...args) => {
  const client = new Yourls('localhost', signature);
  return promisify(client[method]).apply(client, args);
};

async function main() {
  const target = 'https://example.com/a?b=1&c=2#d';
  const shorten = await call(key, 'shorten', target);
  // stats() is left out: it sends the action url-stats.
  console.log(JSON.stringify({
    shorten,
    again: await call(key, 'shorten', target),
    vanity: await call(key, 'vanity', 'https://example.com/menu', 'menu'),
    taken: await call(key, 'vanity', 'https://example.com/other', 'menu'),
    expand: await call(key, 'expand', shorten.shorturl),
    missing: await call(key, 'expand', 'nothing'),
    urlstats: await call(key, 'urlstats', 'menu'),
    dbstats: await call(key, 'dbstats'),
    stranger: await call('wrong', 'dbstats'),
  }));
}

main();
