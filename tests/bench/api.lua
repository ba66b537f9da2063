-- For wrk: posts each line of a file as a body, round and round, with `@` made unique each time.
local requests, bodies, sent = {}, {}, 0

function init(arguments)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  for body in io.lines(arguments[1]) do
    bodies[#bodies + 1] = body
    requests[#bodies] = not body:find("@") and wrk.format(nil, nil, nil, body)
  end
end

function request()
  sent = sent + 1
  local turn = sent % #bodies + 1
  return requests[turn] or wrk.format(nil, nil, nil, (bodies[turn]:gsub("@", sent)))
end
