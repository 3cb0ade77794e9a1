<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="10" failures="3" errors="1" time="0.635">
  <testsuite name="undefined" errors="0" failures="3" skipped="0" time="0.303" tests="6">
    <testcase classname=" retried" name=" retried" time="0.008">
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
  <testsuite name="undefined" errors="0" failures="0" skipped="0" time="0.067" tests="1">
    <testcase classname=" after" name=" after" time="0.002">
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: too few right&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="j/billing.test.js" errors="1" failures="0" skipped="0" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="j/billing.test.js" time="0">
      <error>  ● Test suite failed to run

    Cannot find module &apos;./missing&apos; from &apos;j/billing.test.js&apos;

      1 | const bad = process.env.SIDE === &quot;head&quot;;
    &gt; 2 | if (bad &amp;&amp; &quot;billing&quot; === &quot;billing&quot;) require(&quot;./missing&quot;);
        |                                     ^
      3 | describe(&quot;labels&quot;, () =&gt; {
      4 |   test.each([0, 1, 2])(&quot;ticket %i&quot;, () =&gt; {});
      5 | });
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="j/billing.test.js" time="0">
      <failure>{&quot;code&quot;:&quot;MODULE_NOT_FOUND&quot;,&quot;hint&quot;:&quot;&quot;,&quot;requireStack&quot;:[&quot;j/billing.test.js&quot;],&quot;siblingWithSimilarExtensionFound&quot;:false,&quot;moduleName&quot;:&quot;./missing&quot;,&quot;_originalMessage&quot;:&quot;Cannot find module &apos;./missing&apos; from &apos;j/billing.test.js&apos;&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="labels" errors="0" failures="0" skipped="0" time="0.066" tests="3">
    <testcase classname="labels ticket 0" name="labels ticket 0" time="0.001">
    </testcase>
    <testcase classname="labels ticket 1" name="labels ticket 1" time="0">
    </testcase>
    <testcase classname="labels ticket 2" name="labels ticket 2" time="0.004">
    </testcase>
  </testsuite>
</testsuites>
