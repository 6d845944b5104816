-- wrk's script. With a file of 8-byte keys as its argument it follows them as
-- browsers would; with none it creates links.

local agents = {
  "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",
  "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Mobile Safari/537.36",
  "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.%d Mobile/15E148 Safari/604.1",
  "Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:140.0) Gecko/20100101 Firefox/%d.0",
  "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36 Edg/%d.0.0.0",
}
local keys, count, host
local heads = {}

function init(args)
  math.randomseed(os.time())
  host = " HTTP/1.1\r\nHost: " .. wrk.host .. ":" .. wrk.port .. "\r\n"
  if not args[1] then return end
  keys = assert(io.open(args[1], "rb")):read("*a")
  count = #keys / 8
  for i = 1, 1000 do
    local referrer = ""
    if i % 3 > 0 then -- a few sites send most visitors
      referrer = "Referer: https://site" .. math.floor(200 ^ math.random()) .. ".example/post/" .. i .. "\r\n"
    end
    heads[i] = host .. "User-Agent: " .. agents[i % #agents + 1]:format(math.random(110, 150)) .. "\r\n" ..
      "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\r\n" ..
      "Accept-Language: en-US,en;q=0.9\r\nAccept-Encoding: gzip, deflate, br\r\n" .. referrer ..
      "Sec-Fetch-Dest: document\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-Site: cross-site\r\nUpgrade-Insecure-Requests: 1\r\n\r\n"
  end
end

local padding = ("x"):rep(100)

function request()
  if keys then
    local at = (math.random(count) - 1) * 8
    return "GET /" .. keys:sub(at + 1, at + 8) .. heads[math.random(#heads)]
  end
  local url = "https://s" .. math.floor(1e6 ^ math.random()) .. ".example.com/" .. math.random(1e9) .. padding
  return "POST /api/v1/urls" .. host .. "User-Agent: api-client/1.0\r\nAccept: application/json\r\n" ..
    'Content-Type: application/json\r\nContent-Length: 114\r\n\r\n{"longUrl":"' .. url:sub(1, 100) .. '"}'
end

function done(summary, latency)
  local e = summary.errors
  io.write(("result %d %d %d %d\n"):format(summary.requests, summary.duration, latency:percentile(99),
    e.connect + e.read + e.write + e.status + e.timeout))
end
