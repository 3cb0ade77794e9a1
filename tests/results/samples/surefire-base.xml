<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="LabelTest" time="0.41" tests="4" errors="0" skipped="0" failures="0">
  <testcase name="steady" classname="LabelTest" time="0.001"/>
  <testcase name="secondTry" classname="LabelTest" time="0"/>
  <testcase name="raisesOnce" classname="LabelTest" time="0"/>
  <testcase name="retried" classname="LabelTest" time="0"/>
</testsuite>
