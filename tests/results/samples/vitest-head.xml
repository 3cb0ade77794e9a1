<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="16" failures="6" errors="0" time="0.049757992">
    <testsuite name="v/after.test.mjs" tests="2" failures="1" errors="0" skipped="0" time="0.005598134">
        <testcase classname="v/after.test.mjs" name="after" time="0.001348783">
        </testcase>
        <testcase classname="v/after.test.mjs" name="v/after.test.mjs" time="0.005598134">
            <failure message="too few right" type="Error">
Error: too few right
 ❯ v/after.test.mjs:2:57
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="v/billing.test.mjs" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="v/billing.test.mjs" name="v/billing.test.mjs" time="0">
            <failure message="no index" type="Error">
Error: no index
 ❯ v/billing.test.mjs:3:43
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="v/kin.test.mjs" tests="10" failures="4" errors="0" skipped="2" time="0.041683703">
        <testcase classname="v/kin.test.mjs" name="retried" time="0.013675347">
            <failure message="expected true to be false // Object.is equality" type="AssertionError">
AssertionError: expected true to be false // Object.is equality

- Expected
+ Received

- false
+ true

 ❯ v/kin.test.mjs:4:46
            </failure>
            <failure message="expected true to be false // Object.is equality" type="AssertionError">
AssertionError: expected true to be false // Object.is equality

- Expected
+ Received

- false
+ true

 ❯ v/kin.test.mjs:4:46
            </failure>
            <failure message="expected true to be false // Object.is equality" type="AssertionError">
AssertionError: expected true to be false // Object.is equality

- Expected
+ Received

- false
+ true

 ❯ v/kin.test.mjs:4:46
            </failure>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="second try" time="0.000548708">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="" time="0.000078537">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="twin" time="0.001086541">
            <failure message="expected true to be false // Object.is equality" type="AssertionError">
AssertionError: expected true to be false // Object.is equality

- Expected
+ Received

- false
+ true

 ❯ v/kin.test.mjs:7:32
            </failure>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="twin" time="0.000118006">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="soft" time="0.000962757">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ v/kin.test.mjs:9:37
            </failure>
            <failure message="expected true to be false // Object.is equality" type="AssertionError">
AssertionError: expected true to be false // Object.is equality

- Expected
+ Received

- false
+ true

 ❯ v/kin.test.mjs:9:63
            </failure>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="before &gt; a" time="0">
            <skipped/>
        </testcase>
        <testcase classname="v/kin.test.mjs" name="unhandled" time="0.021761354">
        </testcase>
        <testcase classname="v/kin.test.mjs" name="before" time="0.000897649">
            <failure message="no index" type="Error">
Error: no index
 ❯ v/kin.test.mjs:11:61
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="v/shipping.test.mjs" tests="3" failures="0" errors="0" skipped="0" time="0.002476155">
        <testcase classname="v/shipping.test.mjs" name="labels &gt; ticket 0" time="0.001050397">
        </testcase>
        <testcase classname="v/shipping.test.mjs" name="labels &gt; ticket 1" time="0.000091927">
        </testcase>
        <testcase classname="v/shipping.test.mjs" name="labels &gt; ticket 2" time="0.000102924">
        </testcase>
    </testsuite>
</testsuites>
