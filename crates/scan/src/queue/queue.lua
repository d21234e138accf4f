-- Every change to a job, each as one atomic step. ARGV is the step's name, a job's id, then the step's arguments.
--
-- One stream holds the work of all jobs. An entry names a job and a part of it; the part "plan" makes the others.

-- The number is the format's version.
local PREFIX = 'patchsleuth:jobs:1:'
local STREAM, GROUP, JOBS = PREFIX .. 'work', 'gateways', PREFIX .. 'all'
-- A job has at most this many parts in the stream, so a small job waits for a few parts of a big one, not for all.
local WINDOW = 64

local id = ARGV[2]
local steps = {}

local function key(name)
  return PREFIX .. id .. ':' .. name
end

local function is_live()
  local state = redis.call('HGET', key('job'), 'state')
  return state == 'planning' or state == 'running'
end

local function enqueue(part)
  redis.call('XADD', STREAM, '*', 'job', id, 'part', part)
end

-- Returns true only for the first caller that settles the entry.
local function settle(entry)
  redis.call('XDEL', STREAM, entry)
  return redis.call('XACK', STREAM, GROUP, entry) == 1
end

local function holds(entry, worker)
  return redis.call('EXISTS', STREAM) == 1 and #redis.call('XPENDING', STREAM, GROUP, entry, entry, 1, worker) == 1
end

local function describe()
  local job = redis.call('HMGET', key('job'), 'created', 'state', 'failure', 'rows')
  return job[1] and job
end

local function now()
  return tonumber(redis.call('TIME')[1])
end

local function unfinished(owner)
  local count = 0
  for _, member in ipairs(redis.call('SMEMBERS', JOBS)) do
    local job = redis.call('HMGET', PREFIX .. member .. ':job', 'owner', 'ended')
    if job[1] == owner and not job[2] then
      count = count + 1
    end
  end
  return count
end

-- Nil if the job is new, and its owner has reached the limit.
function steps.create(job, input, owner, limit)
  if limit and not describe() and unfinished(owner) >= tonumber(limit) then
    return nil
  end
  if redis.call('EXISTS', STREAM) == 0 then
    redis.call('XGROUP', 'CREATE', STREAM, GROUP, '0', 'MKSTREAM')
  end
  if redis.call('HSETNX', key('job'), 'created', job) == 1 then
    redis.call('HSET', key('job'), 'owner', owner, 'state', 'planning', 'rows', 0)
    redis.call('HSET', key('parts'), 'plan', input)
    redis.call('SADD', JOBS, id)
    enqueue('plan')
  end
  return describe()
end

steps.job = describe

function steps.jobs()
  local jobs = {}
  for _, member in ipairs(redis.call('SMEMBERS', JOBS)) do
    id = member
    jobs[#jobs + 1] = describe() or nil
  end
  return jobs
end

function steps.stop(state, failure)
  if is_live() then
    redis.call('HSET', key('job'), 'state', state, 'failure', failure, 'ended', now())
    redis.call('UNLINK', key('parts'), key('tries'), key('done'))
  end
end

-- The keys have no time to live, because Redis evicts such keys when its memory is short.
function steps.expire(seconds)
  for _, member in ipairs(redis.call('SMEMBERS', JOBS)) do
    id = member
    local ended = redis.call('HGET', key('job'), 'ended')
    if ended and now() - ended > tonumber(seconds) then
      redis.call('SREM', JOBS, id)
      redis.call('UNLINK', key('job'), key('rows'), key('attached'))
    end
  end
end

function steps.attach(name, content)
  redis.call('HSET', key('attached'), name, content)
end

function steps.attachment(name)
  return redis.call('HGET', key('attached'), name)
end

function steps.rows(first, last)
  return { redis.call('LLEN', key('rows')), redis.call('LRANGE', key('rows'), first, last) }
end

-- A part whose worker has been silent for the lease comes before a new one.
function steps.take(worker, lease)
  while redis.call('EXISTS', STREAM) == 1 do
    local lost, entry = redis.call('XPENDING', STREAM, GROUP, 'IDLE', lease, '-', '+', 1)[1], nil
    if lost then
      entry = redis.call('XCLAIM', STREAM, GROUP, worker, 0, lost[1])[1]
    else
      local new = redis.call('XREADGROUP', 'GROUP', GROUP, worker, 'COUNT', 1, 'STREAMS', STREAM, '>')
      entry = new and new[1][2][1]
    end
    if not entry then
      return nil
    end
    id = entry[2][2]
    local part = entry[2][4]
    if is_live() then
      local try = redis.call('HINCRBY', key('tries'), part, 1)
      return { entry[1], describe(), part, try, redis.call('HGET', key('parts'), part) or '' }
    end
    settle(entry[1])
  end
end

function steps.renew(entry, worker)
  local goes_on = is_live() and holds(entry, worker)
  if goes_on then
    redis.call('XCLAIM', STREAM, GROUP, worker, 0, entry, 'JUSTID')
  end
  return goes_on
end

-- For a worker that is told to stop. The try is not counted, and another worker can start at once.
function steps.give_back(entry, worker, part)
  if holds(entry, worker) and settle(entry) and is_live() then
    redis.call('HINCRBY', key('tries'), part, -1)
    enqueue(part)
  end
end

function steps.leave(worker)
  if redis.call('EXISTS', STREAM) == 1 and #redis.call('XPENDING', STREAM, GROUP, '-', '+', 1, worker) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', STREAM, GROUP, worker)
  end
end

-- A large plan is sent in pieces, apart from any other worker's, and takes effect as a whole.
function steps.stage(worker, part, content)
  redis.call('HSET', key('draft:' .. worker), part, content)
  redis.call('EXPIRE', key('draft:' .. worker), 86400)
end

function steps.start(entry, worker, parts, rows)
  local draft = key('draft:' .. worker)
  parts = tonumber(parts)
  if redis.call('HLEN', draft) == parts and is_live() and settle(entry) then
    local queued = math.min(parts, WINDOW)
    redis.call('HSET', key('job'), 'state', 'running', 'rows', rows, 'parts', parts, 'queued', queued, 'left', parts)
    if parts == 0 then
      return steps.stop('succeeded', '')
    end
    redis.call('RENAME', draft, key('parts'))
    redis.call('PERSIST', key('parts'))
    for part = 1, queued do
      enqueue(part)
    end
  end
  redis.call('UNLINK', draft)
end

-- Returns those of the given row numbers that are already stored.
function steps.stored(numbers)
  local stored = {}
  for _, number in ipairs(cjson.decode(numbers)) do
    if redis.call('SISMEMBER', key('done'), number) == 1 then
      stored[#stored + 1] = number
    end
  end
  return stored
end

-- Only the first row with each number is kept. Progress resets the part's tries, so one bad item cannot fail the rest.
function steps.append(part)
  if not is_live() then
    return
  end
  for at = 4, #ARGV, 2 do
    if redis.call('SADD', key('done'), ARGV[at]) == 1 then
      redis.call('RPUSH', key('rows'), ARGV[at + 1])
      redis.call('HSET', key('tries'), part, 1)
    end
  end
end

-- The rows are counted again, since a Redis that crashed may have lost some that it had acknowledged.
function steps.finish(entry, part, numbers)
  if #steps.stored(numbers) < #cjson.decode(numbers) or not is_live() or not settle(entry) then
    return
  end
  redis.call('HDEL', key('parts'), part)
  local next_part = redis.call('HINCRBY', key('job'), 'queued', 1)
  if next_part <= tonumber(redis.call('HGET', key('job'), 'parts')) then
    enqueue(next_part)
  end
  if redis.call('HINCRBY', key('job'), 'left', -1) == 0 then
    steps.stop('succeeded', '')
  end
end

return steps[ARGV[1]](ARGV[3], ARGV[4], ARGV[5], ARGV[6])
