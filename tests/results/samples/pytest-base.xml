<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="3" skipped="1" tests="20" time="0.530">
<testcase classname="test_kin" name="test_rerun[0]" time="0.001" />
<testcase classname="test_kin" name="test_rerun[1]" time="0.001" />
<testcase classname="test_kin" name="test_second_try" time="0.000" />
<testcase classname="test_kin" name="test_sub" time="0.142"><failure message="assert (0)"></failure><failure message="contains 1 failed subtest"></failure></testcase>
<testcase classname="test_kin" name="test_sub2" time="0.007"><skipped type="pytest.skip" message="no"></skipped></testcase>
<testcase classname="test_kin.T" name="test_unit" time="0.018"><failure message="AssertionError: 0 is not true"></failure></testcase>
<testcase classname="test_kin" name="test_down" time="0.000" />
<testcase classname="test_kin" name="test_both" time="0.000" />
<testcase classname="test_kin" name="test_up" time="0.000" />
<testcase classname="test_kin" name="test_up_rerun" time="0.000" />
<testcase classname="test_kin" name="test_down_rerun" time="0.000" /></testsuite></testsuites>
