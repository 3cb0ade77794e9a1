<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="LabelTest" time="0.486" tests="8" errors="1" skipped="0" failures="4">
  <testcase name="steady" classname="LabelTest" time="0"/>
  <testcase name="secondTry" classname="LabelTest" time="0">
    <flakyFailure message="wrong label" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: wrong label
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="raisesOnce" classname="LabelTest" time="0">
    <flakyError message="no index" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: no index
</stackTrace>
    </flakyError>
  </testcase>
  <testcase name="retried" classname="LabelTest" time="0.012">
    <failure message="wrong label" type="java.lang.AssertionError">java.lang.AssertionError: wrong label
</failure>
    <rerunFailure message="wrong label" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: wrong label
</stackTrace>
    </rerunFailure>
    <rerunFailure message="wrong label" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: wrong label
</stackTrace>
    </rerunFailure>
  </testcase>
</testsuite>
