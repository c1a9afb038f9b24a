<?xml version='1.0' encoding='utf-8'?>
<testsuites name="suitegate" time="0.35" tests="3" failures="1" errors="0" skipped="0">
  <testsuite name="tests/kernel/test_backend.py" file="tests/kernel/test_backend.py" time="0.12" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="tests.kernel.test_backend.TestBackend" name="test_it" file="tests/kernel/test_backend.py" time="0.001">
      <failure message="AttributeError: 'FakePool' object has no attribute 'page_size'">Traceback (most recent call last):
  File "/tmp/shop/work/tests/kernel/test_backend.py", line 14, in test_it
    self.assertTrue(attend(FakePool()) &gt; 0)
                    ^^^^^^^^^^^^^^^^^^
  File "/tmp/shop/work/shop/backend.py", line 2, in attend
    return pool.size() // pool.page_size()
                          ^^^^^^^^^^^^^^
AttributeError: 'FakePool' object has no attribute 'page_size'
</failure>
    </testcase>
    <system-out>E
======================================================================
ERROR: test_it (__main__.TestBackend.test_it)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/tmp/shop/work/tests/kernel/test_backend.py", line 14, in test_it
    self.assertTrue(attend(FakePool()) &gt; 0)
                    ^^^^^^^^^^^^^^^^^^
  File "/tmp/shop/work/shop/backend.py", line 2, in attend
    return pool.size() // pool.page_size()
                          ^^^^^^^^^^^^^^
AttributeError: 'FakePool' object has no attribute 'page_size'

----------------------------------------------------------------------
Ran 1 test in 0.001s

FAILED (errors=1)
</system-out>
  </testsuite>
  <testsuite name="tests/kernel/test_copy.py" file="tests/kernel/test_copy.py" time="0.12" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tests.kernel.test_copy.TestCopy" name="test_it" file="tests/kernel/test_copy.py" time="0.0" />
  </testsuite>
  <testsuite name="tests/unit/test_tax.py" file="tests/unit/test_tax.py" time="0.1" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tests.unit.test_tax.TestTax" name="test_it" file="tests/unit/test_tax.py" time="0.0" />
  </testsuite>
</testsuites>