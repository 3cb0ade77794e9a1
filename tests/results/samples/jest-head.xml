<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="10" failures="3" errors="0" time="0.554">
  <testsuite name="undefined" errors="0" failures="3" skipped="0" time="0.213" tests="6">
    <testcase classname=" retried" name=" retried" time="0.001">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: false
Received: true</failure>
    </testcase>
    <testcase classname=" second try" name=" second try" time="0.001">
    </testcase>
    <testcase classname=" " name=" " time="0">
    </testcase>
    <testcase classname=" twin" name=" twin" time="0">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: false
Received: true</failure>
    </testcase>
    <testcase classname=" twin" name=" twin" time="0.001">
    </testcase>
    <testcase classname=" later" name=" later" time="0">
    </testcase>
    <testcase classname="before a" name="before a" time="0">
      <failure>Error: no index</failure>
    </testcase>
  </testsuite>
  <testsuite name="labels" errors="0" failures="0" skipped="0" time="0.061" tests="3">
    <testcase classname="labels ticket 0" name="labels ticket 0" time="0.003">
    </testcase>
    <testcase classname="labels ticket 1" name="labels ticket 1" time="0.004">
    </testcase>
    <testcase classname="labels ticket 2" name="labels ticket 2" time="0.005">
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" time="0.052" tests="1">
    <testcase classname=" after" name=" after" time="0.001">
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: too few right&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>
