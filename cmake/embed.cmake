# Writes OUTPUT, a C file that holds the text of FILES. See src/base/embedded.h.
set(source "#include \"base/embedded.h\"\n\nconst embedded_file embedded_files[] = {\n")
foreach(path ${FILES})
  get_filename_component(name ${path} NAME)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND source "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    {0}};\n")
