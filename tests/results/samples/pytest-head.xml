<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="5" failures="14" skipped="1" tests="22" time="0.109">
<testcase classname="test_kin" name="test_rerun[0]" time="0.001" />
<testcase classname="test_kin" name="test_rerun[0]" time="0.001" />
<testcase classname="test_kin" name="test_rerun[0]" time="0.000"><failure message="assert not True"></failure></testcase>
<testcase classname="test_kin" name="test_rerun[1]" time="0.000" />
<testcase classname="test_kin" name="test_rerun[1]" time="0.000" />
<testcase classname="test_kin" name="test_rerun[1]" time="0.000"><failure message="assert not True"></failure></testcase>
<testcase classname="test_kin" name="test_second_try" time="0.000" />
<testcase classname="test_kin" name="test_second_try" time="0.000" />
<testcase classname="test_kin" name="test_sub" time="0.006"><failure message="assert (0)"></failure><failure message="assert (1 and not True)"></failure><failure message="assert (2 and not True)"></failure><failure message="contains 3 failed subtests"></failure></testcase>
<testcase classname="test_kin" name="test_sub2" time="0.004"><failure message="assert not True"></failure><failure message="assert not True"></failure><skipped type="pytest.skip" message="no"></skipped><failure message="contains 2 failed subtests"></failure></testcase>
<testcase classname="test_kin.T" name="test_unit" time="0.004"><failure message="AssertionError: 0 is not true"></failure><failure message="AssertionError: False is not true"></failure><failure message="AssertionError: False is not true"></failure></testcase>
<testcase classname="test_kin" name="test_down" time="0.000"><error message="failed on teardown with &quot;assert not True&quot;"></error></testcase>
<testcase classname="test_kin" name="test_both" time="0.000"><failure message="assert not True"></failure></testcase>
<testcase classname="test_kin" name="test_both" time="0.000"><error message="failed on teardown with &quot;assert not True&quot;"></error></testcase>
<testcase classname="test_kin" name="test_up" time="0.000"><error message="failed on setup with &quot;assert not True&quot;"></error></testcase>
<testcase classname="test_kin" name="test_up_rerun" time="0.000" />
<testcase classname="test_kin" name="test_up_rerun" time="0.000" />
<testcase classname="test_kin" name="test_up_rerun" time="0.000"><error message="failed on setup with &quot;assert not True&quot;"></error></testcase>
<testcase classname="test_kin" name="test_down_rerun" time="0.000" />
<testcase classname="test_kin" name="test_down_rerun" time="0.000" />
<testcase classname="test_kin" name="test_down_rerun" time="0.000"><failure message="assert not True"></failure></testcase>
<testcase classname="test_kin" name="test_down_rerun" time="0.000"><error message="failed on teardown with &quot;assert not True&quot;"></error></testcase></testsuite></testsuites>
