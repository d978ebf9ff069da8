import java.io.*;
import java.net.URLEncoder;
import weka.core.*;

/** For each ARFF file, a line with its names and then its values, as Weka reads them. */
public class ArffDump {
  public static void main(String[] files) throws Exception {
    for (String file : files) {
      Instances data = new Instances(new InputStreamReader(new FileInputStream(file), "UTF-8"));
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < data.numAttributes(); column++)
        line.append(" '").append(URLEncoder.encode(data.attribute(column).name(), "UTF-8"));
      for (int row = 0; row < data.numInstances(); row++)
        for (int column = 0; column < data.numAttributes(); column++) {
          Instance pattern = data.instance(row);
          if (pattern.isMissing(column)) line.append(" ?");
          else if (data.attribute(column).isNumeric()) line.append(" " + pattern.value(column));
          else line.append(" '").append(URLEncoder.encode(pattern.stringValue(column), "UTF-8"));
        }
      System.out.println(line);
    }
  }
}
