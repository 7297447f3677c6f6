<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <!-- The id has to be a reversed domain name, and the project has no domain. -->
  <id>invalid.memtide.memtide</id>
  <!-- AppStream requires this. It covers this file alone. -->
  <metadata_license>CC0-1.0</metadata_license>
  <name>memtide</name>
  <summary>Find out why a job's memory grows</summary>
  <developer_name>memtide developers</developer_name>
  <description>
    <p>
      Record a whole Linux process tree without any change to its code, and see on a timeline where every byte is.
      memtide names the cause of growth, the line, and the Python variable that keeps the memory.
    </p>
    <p>
      It reads stacks of Python, C, C++ and Rust, and sees tensors, native leaks, pages copied by forked workers,
      shared memory and what the allocator keeps. Two runs can be compared side by side.
    </p>
  </description>
  <launchable type="desktop-id">memtide-gui.desktop</launchable>
  <provides>
    <binary>memtide-gui</binary>
    <mediatype>application/x-memtide</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
