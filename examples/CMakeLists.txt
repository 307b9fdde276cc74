# cmake -S examples -B examples-build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build examples-build
cmake_minimum_required(VERSION 3.13)
project(simrt_examples C)

find_package(simrt 0.1 REQUIRED COMPONENTS shared static)

add_executable(round_trip round_trip.c)
target_link_libraries(round_trip PRIVATE simrt::shared)

add_executable(round_trip_static round_trip.c)
target_link_libraries(round_trip_static PRIVATE simrt::static)
