<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="16" failures="1" errors="0" time="0.04310203">
    <testsuite name="v/after.test.mjs" tests="1" failures="0" errors="0" skipped="0" time="0.005670562">
        <testcase classname="v/after.test.mjs" name="after" time="0.001775369">
        </testcase>
    </testsuite>
    <testsuite name="v/billing.test.mjs" tests="3" failures="0" errors="0" skipped="0" time="0.002382316">
        <testcase classname="v/billing.test.mjs" name="labels &gt; ticket 0" time="0.000996688">
        </testcase>
        <testcase classname="v/billing.test.mjs" name="labels &gt; ticket 1" time="0.000093259">
        </testcase>
        <testcase classname="v/billing.test.mjs" name="labels &gt; ticket 2" time="0.000070555">
        </testcase>
    </testsuite>
    <testsuite name="v/kin.test.mjs" tests="9" failures="1" errors="0" skipped="1" time="0.032820326">
        <testcase classname="v/kin.test.mjs" name="retried" time="0.001945824">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="second try" time="0.000252947">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="" time="0.000068713">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="twin" time="0.000095973">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="twin" time="0.000074301">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="soft" time="0.00645346">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ v/kin.test.mjs:9:37
            </failure>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="before &gt; a" time="0.001074804">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="unhandled" time="0.020957825">
        </testcase>
    </testsuite>
    <testsuite name="v/shipping.test.mjs" tests="3" failures="0" errors="0" skipped="0" time="0.002228826">
        <testcase classname="v/shipping.test.mjs" name="labels &gt; ticket 0" time="0.001010919">
        </testcase>
        <testcase classname="v/shipping.test.mjs" name="labels &gt; ticket 1" time="0.000092608">
        </testcase>
        <testcase classname="v/shipping.test.mjs" name="labels &gt; ticket 2" time="0.000057305">
        </testcase>
    </testsuite>
</testsuites>
