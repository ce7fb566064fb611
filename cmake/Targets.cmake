# Settings and helpers that every target of the project uses.

if(CUSPID_SANITIZE)
  add_compile_options(-fsanitize=${CUSPID_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${CUSPID_SANITIZE})
endif()

# Adds every .cpp file of the given folders to a target. A folder is one translation unit, which parses
# the headers once and builds several times faster. CMake's own unity files hold absolute paths, which
# would keep ccache from serving a second checkout.
function(cuspid_sources target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -fno-plt
    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= $<$<BOOL:${CUSPID_WERROR}>:-Werror>)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(folder IN LISTS ARGN)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
    if(files AND CUSPID_UNITY)
      string(MAKE_C_IDENTIFIER ${target}_${folder} unit)
      list(TRANSFORM files REPLACE "(.+)" "#include \"\\1\"\n")
      string(JOIN "" text ${files})
      set(files ${CMAKE_CURRENT_BINARY_DIR}/${unit}.cpp)
      file(CONFIGURE OUTPUT ${files} CONTENT "${text}")
    endif()
    target_sources(${target} PRIVATE ${files})
  endforeach()
endfunction()

# Sets `result` to the folders under the current one that hold .cpp files.
function(cuspid_source_folders result)
  file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(TRANSFORM folders REPLACE "^[^/]*$" ".")
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES folders)
  set(${result} ${folders} PARENT_SCOPE)
endfunction()
