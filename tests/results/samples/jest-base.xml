<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="13" failures="0" errors="0" time="0.544">
  <testsuite name="undefined" errors="0" failures="0" skipped="0" time="0.261" tests="6">
    <testcase classname=" retried" name=" retried" time="0.002">
    </testcase>
    <testcase classname=" second try" name=" second try" time="0">
    </testcase>
    <testcase classname=" " name=" " time="0.001">
    </testcase>
    <testcase classname=" twin" name=" twin" time="0">
    </testcase>
    <testcase classname=" twin" name=" twin" time="0.001">
    </testcase>
    <testcase classname=" later" name=" later" time="0">
    </testcase>
    <testcase classname="before a" name="before a" time="0.001">
    </testcase>
  </testsuite>
  <testsuite name="labels" errors="0" failures="0" skipped="0" time="0.05" tests="3">
    <testcase classname="labels ticket 0" name="labels ticket 0" time="0.002">
    </testcase>
    <testcase classname="labels ticket 1" name="labels ticket 1" time="0">
    </testcase>
    <testcase classname="labels ticket 2" name="labels ticket 2" time="0.005">
    </testcase>
  </testsuite>
  <testsuite name="labels" errors="0" failures="0" skipped="0" time="0.057" tests="3">
    <testcase classname="labels ticket 0" name="labels ticket 0" time="0.001">
    </testcase>
    <testcase classname="labels ticket 1" name="labels ticket 1" time="0">
    </testcase>
    <testcase classname="labels ticket 2" name="labels ticket 2" time="0.008">
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" time="0.047" tests="1">
    <testcase classname=" after" name=" after" time="0.001">
    </testcase>
  </testsuite>
</testsuites>
