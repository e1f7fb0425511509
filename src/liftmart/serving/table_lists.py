"""Lists tables as Hive does, for PyHive and so for Superset.

They take a table's name from the first column, where Spark puts the schema's. Only the exact
statements that they send get the other answer, which also leaves out liftmart's inner tables.
"""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from liftmart.serving.java_hooks import compile_class

CLASS = "LiftmartTableLists"
SOURCE = f"""
import java.lang.reflect.*;
import org.apache.spark.sql.*;

public class {CLASS} extends scala.runtime.AbstractFunction2 implements InvocationHandler {{
    private SparkSession session;
    private Object parser;

    public Object apply(Object session, Object parser) {{
        {CLASS} handler = new {CLASS}();
        handler.session = (SparkSession) session;
        handler.parser = parser;
        Class face = org.apache.spark.sql.catalyst.parser.ParserInterface.class;
        return Proxy.newProxyInstance(face.getClassLoader(), new Class[] {{face}}, handler);
    }}

    public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {{
        String text = method.getName().startsWith("parsePlan") ? (String) given[0] : "";
        if (text.matches("SHOW (TABLES|VIEWS)( IN `[^`]+`)?")) {{
            Dataset listed = session.sql("show" + text.substring(4));
            String name = listed.columns()[1];
            return listed
                .where("not startswith(" + name + ", 'liftmart_')")
                .selectExpr(new String[] {{name + " as tab_name"}})
                .queryExecution()
                .analyzed();
        }}
        try {{
            return method.invoke(parser, given);
        }} catch (InvocationTargetException error) {{
            throw error.getCause();
        }}
    }}
}}
"""


def install(spark: SparkSession, class_folder: Path) -> None:
    """For the sessions that start after this."""
    compile_class(spark, SOURCE, class_folder)
    session: Any = spark
    session._jsparkSession.extensions().injectParser(getattr(session._jvm, CLASS)())
