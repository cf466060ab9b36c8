-- Redis has no rollback. So all that can be foreseen is checked before the first write,
-- which is the offset's, and the only one that a Redis that is full or read-only refuses.
--
-- If a command fails all the same, the offset goes back, with a note of how much is done:
-- "OFFSET WRITES COMMANDS DIGEST". The same records come again, in batches of any size, and
-- that much is passed over. The digest is of the commands done in the write that failed,
-- since a mended program may no longer make that write.
--
-- KEYS: the offset, and each command's key. ARGV: from and to; then for each write the number
-- of its commands, and for each of those its name, the number of its arguments, and those.

local stored = redis.call('GET', KEYS[1]) or '0'
local offset, writesDone, commandsDone, digestDone = string.match(stored, '^(%d+) (%d+) (%d+) (%x+)$')
if (offset or stored) ~= ARGV[1] then
  return redis.error_reply('ERR the offset has moved')
end
writesDone, commandsDone = tonumber(writesDone or 0), tonumber(commandsDone or 0)

local writes, at, key = {}, 3, 2
while at <= #ARGV do
  local write, commands = {}, tonumber(ARGV[at])
  at = at + 1
  for c = 1, commands do
    local command, last = {ARGV[at], KEYS[key]}, at + 1 + tonumber(ARGV[at + 1])
    for i = at + 2, last do command[#command + 1] = ARGV[i] end
    write[c], at, key = command, last + 1, key + 1
  end
  writes[#writes + 1] = write
end

if digestDone and #writes <= writesDone then
  redis.call('SET', KEYS[1], table.concat({ARGV[2], writesDone - #writes, commandsDone, digestDone}, ' '))
  return 'OK'
end

local function digest(write, commands)
  local parts = {}
  for c = 1, math.min(commands, #write) do parts[c] = table.concat(write[c], '\0') end
  return redis.sha1hex(table.concat(parts, '\n'))
end

if digestDone and digest(writes[writesDone + 1], commandsDone) ~= digestDone then
  commandsDone = 0
end

-- untilFailure calls try with each command that is not done, until it returns a reason.
local function untilFailure(try)
  for w = writesDone + 1, #writes do
    for c = w == writesDone + 1 and commandsDone + 1 or 1, #writes[w] do
      local command = writes[w][c]
      local ran, reason = pcall(try, command)
      if reason then
        if not ran and type(reason) == 'table' then reason = reason.err end
        return redis.error_reply('ERR Redis refuses ' .. command[1] .. ' ' .. command[2] .. ': ' .. tostring(reason)), w, c
      end
    end
  end
end

local needs = {INCRBY = 'string', HSET = 'hash', HDEL = 'hash', HINCRBY = 'hash', RPUSH = 'list', ZINCRBY = 'zset'}
local leaves = {SET = 'string', DEL = 'none', INCRBY = 'string', HSET = 'hash', HINCRBY = 'hash', RPUSH = 'list', ZINCRBY = 'zset'}
local types = {} -- that each key will have; 'none' also where that cannot be told

local refusal = untilFailure(function(command)
  local name, key = string.upper(command[1]), command[2]
  if #command > 7900 then
    return 'a script cannot pass so many arguments: split the command'
  end
  if redis.acl_check_cmd and not redis.acl_check_cmd(unpack(command)) then
    return 'NOPERM: allow the command and the key to the user'
  end
  local has = needs[name] and (types[key] or redis.pcall('TYPE', key).ok) or 'none'
  if has ~= 'none' and has ~= needs[name] then
    return 'WRONGTYPE: the key holds a ' .. has .. ': rename or delete it, or have the sink return an error for such a record'
  end
  types[key] = leaves[name] or 'none'
end)
if refusal then return refusal end

redis.call('SET', KEYS[1], ARGV[2])
local failure, w, c = untilFailure(function(command)
  local reply = redis.pcall(unpack(command))
  return type(reply) == 'table' and reply.err and reply.err .. ': mend the key, or have the sink return an error for such a record'
end)
if failure then
  redis.call('SET', KEYS[1], table.concat({ARGV[1], w - 1, c - 1, digest(writes[w], c - 1)}, ' '))
  return failure
end
return 'OK'
