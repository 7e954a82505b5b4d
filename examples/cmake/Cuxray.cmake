find_program(CUXRAY cuxray REQUIRED)

# cuxray_add_gate(<test> <target> <argument>...)
#
# Adds a test that runs `cuxray gate` on what <target> builds. It needs no GPU.
# Relative paths, as of a budget or baseline, start at the current source folder.
function(cuxray_add_gate test target)
  add_test(
    NAME ${test}
    COMMAND "${CUXRAY}" gate "$<TARGET_FILE:${target}>" ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${test} PROPERTIES LABELS cuxray)
endfunction()
