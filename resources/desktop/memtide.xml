<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-memtide">
    <comment>memtide capture</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="memtide"/>
    <glob pattern="*.memtide"/>
    <!-- Above plain SQLite's priority. The number is the application_id. -->
    <magic priority="60">
      <match type="string" offset="0" value="SQLite format 3">
        <match type="big32" offset="68" value="0x4D544944"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
