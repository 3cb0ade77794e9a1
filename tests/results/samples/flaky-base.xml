<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="0" skipped="0" tests="3" time="0.056">
<testcase classname="test_fl" name="test_a" time="0.001" />
<testcase classname="test_fl" name="test_b" time="0.001" />
<testcase classname="test_fl" name="test_c" time="0.000" />
<testcase classname="test_fl" name="test_c" time="0.000" /></testsuite></testsuites>
