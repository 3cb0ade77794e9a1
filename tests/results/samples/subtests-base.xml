<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="0" tests="53" time="0.040">
<testcase classname="test_many" name="test_labels" time="0.024"><failure message="assert (0)"></failure><failure message="contains 1 failed subtest"></failure></testcase>
<testcase classname="test_many" name="test_unit[0]" time="0.000" />
<testcase classname="test_many" name="test_unit[1]" time="0.000" />
<testcase classname="test_many" name="test_unit[2]" time="0.000" />
<testcase classname="test_many" name="test_unit[3]" time="0.000" />
<testcase classname="test_many" name="test_unit[4]" time="0.000" />
<testcase classname="test_many" name="test_unit[5]" time="0.000" />
<testcase classname="test_many" name="test_unit[6]" time="0.000" />
<testcase classname="test_many" name="test_unit[7]" time="0.000" />
<testcase classname="test_many" name="test_unit[8]" time="0.000" />
<testcase classname="test_many" name="test_unit[9]" time="0.000" />
<testcase classname="test_many" name="test_unit[10]" time="0.000" />
<testcase classname="test_many" name="test_unit[11]" time="0.000" /></testsuite></testsuites>
