<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="0" tests="3" time="0.065">
<testcase classname="test_fl" name="test_a" time="0.000" />
<testcase classname="test_fl" name="test_a" time="0.000" />
<testcase classname="test_fl" name="test_a" time="0.000"><failure message="assert not True"></failure></testcase>
<testcase classname="test_fl" name="test_b" time="0.000" />
<testcase classname="test_fl" name="test_b" time="0.000" />
<testcase classname="test_fl" name="test_c" time="0.000" />
<testcase classname="test_fl" name="test_c" time="0.000"><failure message="assert not True"></failure></testcase></testsuite></testsuites>
