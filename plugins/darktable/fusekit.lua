-- Focus stacking from darktable's lighttable. README.md says how to install it.

local dt = require "darktable"

local WINDOWS = dt.configuration.running_os == "windows"
local RESULT_TAG = "darktable|fusekit"
local FORMATS = { "DNG from RAW, else TIFF", "TIFF", "JPEG" }
local LOOKING_MILLISECONDS = 500

dt.preferences.register(
  "fusekit", "program", "string", "fusekit: the program",
  "its full path, unless it is on the PATH", "fusekit"
)

local function quoted(word)
  if WINDOWS then
    -- cmd expands %NAME% even within quotes.
    return '"' .. word:gsub("%%", '"^%%"') .. '"'
  end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local function stem(name)
  return (name:gsub("%.[^.]*$", ""))
end

local function path_of(image)
  return image.path .. "/" .. image.filename
end

local function exists(path)
  local file = io.open(path)
  return file ~= nil and file:close()
end

local function read(path)
  local file <close> = io.open(path)
  return file and file:read("a") or ""
end

local function is_result(image)
  for _, tag in ipairs(dt.tags.get_tags(image)) do
    if tag.name == RESULT_TAG then return true end
  end
  return false
end

-- In order of their files, and without earlier results, which a selected group brings along.
local function frames_among(images)
  local frames = {}
  for _, image in ipairs(images) do
    if not is_result(image) then table.insert(frames, image) end
  end
  table.sort(frames, function(a, b) return path_of(a) < path_of(b) end)
  return frames
end

-- Duplicates share a file. Names are relative where they can be, as cmd takes 8,191 characters.
local function files_of(frames)
  local files, seen = {}, {}
  for _, frame in ipairs(frames) do
    local file = frame.path == frames[1].path and "./" .. frame.filename or path_of(frame)
    if not seen[file] then table.insert(files, file) end
    seen[file] = true
  end
  return files
end

local function all_in_raw(frames)
  local raw = {}
  for _, frame in ipairs(frames) do
    local shot = stem(path_of(frame))
    raw[shot] = raw[shot] or frame.is_raw or frame.filename:lower():match("%.dng$") ~= nil
  end
  for _, found in pairs(raw) do
    if not found then return false end
  end
  return true
end

local function free_name(frame, suffix)
  local name, count = stem(frame.filename) .. "-fused" .. suffix, 1
  while exists(frame.path .. "/" .. name) do
    count = count + 1
    name = string.format("%s-fused-%d%s", stem(frame.filename), count, suffix)
  end
  return name
end

-- The result leads a group of its frames, and has every tag that the user gave any of them.
local function import(name, frames)
  local result = dt.database.import(frames[1].path .. "/" .. name)
  dt.tags.attach(dt.tags.create(RESULT_TAG), result)
  result:make_group_leader()
  for _, frame in ipairs(frames) do
    -- A frame's group may hold its twin, and earlier results.
    for _, member in ipairs(frame:get_group_members()) do
      if member.group_leader ~= result then member:group_with(result) end
    end
    for _, tag in ipairs(dt.tags.get_tags(frame)) do
      if not tag.name:match("^darktable|") then dt.tags.attach(tag, result) end
    end
  end
  -- An export may have replaced an earlier one.
  result:drop_cache()
  dt.print("fusekit: imported " .. name)
  return result
end

-- Runs fusekit in the first frame's folder, and tells whether it succeeded. `printed` is given each
-- line of its standard output as that comes.
local function run(title, command, frames, options, printed)
  local words = { dt.preferences.read("fusekit", "program", "string"), command }
  for _, list in ipairs({ files_of(frames), options }) do
    table.move(list, 1, #list, #words + 1, words)
  end
  for at, word in ipairs(words) do words[at] = quoted(word) end
  local log = string.format("%s/fusekit-%08x", dt.configuration.cache_dir, math.random(1 << 31))
  local line = string.format(
    WINDOWS and 'pushd %s && set "PYTHONUTF8=1" && %s >%s 2>%s' or "cd %s && %s >%s 2>%s",
    quoted(frames[1].path), table.concat(words, " "), quoted(log .. ".out"), quoted(log .. ".err")
  )
  local job, status, heard = dt.gui.create_job(title), nil, 0
  dt.control.dispatch(function() status = dt.control.execute(line) end)
  repeat
    dt.control.sleep(LOOKING_MILLISECONDS)
    local ended = status ~= nil
    for text, stop in read(log .. ".out"):gmatch("([^\r\n]+)\r?\n()") do
      if stop > heard then
        heard = stop
        printed(text)
      end
    end
  until ended or dt.control.ending
  job.valid = false
  for text in read(log .. ".err"):gmatch("[^\r\n]+") do
    dt.print_log("fusekit: " .. text)
    if text:match("^Warning: ") then dt.print("fusekit: " .. text) end
  end
  if status ~= 0 and not dt.control.ending then
    local cause = read(log .. ".err"):match("Error: ([^\r\n]+)")
    dt.print("fusekit: " .. (cause or "it did not run. Set its path in the preferences, under Lua options."))
  end
  os.remove(log .. ".out")
  os.remove(log .. ".err")
  return status == 0
end

local function with_frames(action)
  return function(images, ...)
    local frames = frames_among(images)
    if #frames < 2 then return dt.print("fusekit: select the frames of one stack") end
    return action(frames, ...)
  end
end

local fusekit = {}

-- Returns the imported image, if there is one. `format` is one of FORMATS.
fusekit.fuse = with_frames(function(frames, format, quality)
  local suffix = ({ TIFF = ".tif", JPEG = ".jpg" })[format] or all_in_raw(frames) and ".dng" or ".tif"
  local name = free_name(frames[1], suffix)
  local options = { "--output", "./" .. name }
  if format == "JPEG" then
    table.insert(options, string.format("--quality=%.0f", quality))
  end
  if run("fusekit: fusing", "run", frames, options, function() end) then
    return import(name, frames)
  end
end)

-- Imports each image as it is exported, until the page is closed.
fusekit.open = with_frames(function(frames)
  local options = { "--until-closed", "--print-exports" }
  run("fusekit: open in the browser", "edit", frames, options, function(text)
    if not text:match("^http://") then import(text, frames) end
  end)
end)

local quality = dt.new_widget("slider") {
  label = "quality", hard_min = 1, hard_max = 100, soft_min = 1, soft_max = 100, step = 1, digits = 0,
}
local format = dt.new_widget("combobox") {
  label = "format",
  changed_callback = function(box) quality.sensitive = box.value == "JPEG" end,
  table.unpack(FORMATS),
}
local function kept(name, default)
  local value = dt.preferences.read("fusekit", name, "integer")
  return value > 0 and value or default
end
quality.value, format.selected = kept("quality", 95), kept("format", 1)
quality.sensitive = format.value == "JPEG"

local function fuse_selection()
  dt.preferences.write("fusekit", "format", "integer", format.selected)
  dt.preferences.write("fusekit", "quality", "integer", math.floor(quality.value + 0.5))
  fusekit.fuse(dt.gui.selection(), format.value, quality.value)
end

local function button(label, tooltip, action)
  return dt.new_widget("button") {
    label = label,
    tooltip = tooltip,
    clicked_callback = function() dt.control.dispatch(action) end,
  }
end

local installed = false
local function install()
  -- darktable may start in the darkroom, and the module belongs to the lighttable.
  if installed or dt.gui.current_view().id ~= "lighttable" then return end
  installed = true
  dt.register_lib(
    "fusekit", "fusekit", true, false,
    { [dt.gui.views.lighttable] = { "DT_UI_CONTAINER_PANEL_RIGHT_CENTER", 100 } },
    dt.new_widget("box") {
      orientation = "vertical",
      format,
      quality,
      button("fuse", "fuse the selected frames, and import the result", fuse_selection),
      button("open to retouch", "open them in the browser, and import what you export", function()
        fusekit.open(dt.gui.selection())
      end),
    }
  )
end
dt.register_event("fusekit", "view-changed", install)
install()

return fusekit
